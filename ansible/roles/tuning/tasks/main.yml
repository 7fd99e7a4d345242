---
- name: Check the settings
  ansible.builtin.import_tasks: check.yml

- name: Ask the drives how many queues they can spare
  ansible.builtin.script:
    cmd: spare_queues.py {{ [preflight_host.cores | int, 16] | min }} {{ preflight_host.root_devices }}
    executable: /usr/bin/python3
  become: true
  register: tuning_spare
  check_mode: false
  changed_when: false
  when: hitchhike_poll_queues == 'auto'

- name: Look for a running experiment
  ansible.builtin.include_role:
    name: preflight
    tasks_from: idle

# First, so that a value that the host does not take is not there at the next boot.
- name: Tune the host
  ansible.builtin.script: hitchhike-tune.sh adopt {{ tuning_settings | quote }} {{ preflight_check }}
  become: true
  register: tuning_result
  check_mode: false
  changed_when: "'changed: ' in tuning_result.stdout"

- name: Have each boot tune the host
  ansible.builtin.include_role:
    name: service
  vars:
    service_unit: "{{ tuning_unit }}"
    service_files: "{{ tuning_unit_files }}"
