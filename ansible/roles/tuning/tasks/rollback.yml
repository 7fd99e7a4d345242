---
- name: Undo the tuning
  ansible.builtin.script: hitchhike-tune.sh retire {{ preflight_check }}
  become: true
  register: tuning_result
  check_mode: false
  changed_when: "'changed: ' in tuning_result.stdout"

- name: Have no boot tune the host
  ansible.builtin.include_role:
    name: service
    tasks_from: remove
  vars:
    service_unit: "{{ tuning_unit }}"
    service_files: "{{ tuning_unit_files }}"
