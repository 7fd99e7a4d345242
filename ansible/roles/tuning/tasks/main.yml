---
- name: Refuse settings that mean nothing
  hitchhike_refuse:
    msg: |-
      the tuning is not valid: {{ tuning_settings }} poll_queues={{ hitchhike_poll_queues }}
      Give smt and irqbalance true or false, irq_cpus a list such as 0,2-3, and poll_queues a number or auto.
  when: >-
    tuning_settings is not match('governor=\w+ smt=(on|off|keep) scheduler=[\w-]+ irqbalance=(on|off|keep) irq_cpus=(keep|[\d,-]+)$')
    or tuning_poll_queues | string is not match('(keep|\d+)$')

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
