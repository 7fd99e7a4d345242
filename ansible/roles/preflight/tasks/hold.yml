---
# Takes preflight_hold_seconds. The play must end with release.yml.
- name: Look for a running experiment
  ansible.builtin.import_tasks: idle.yml

- name: Keep runs off the host while it reboots
  ansible.builtin.script: hold.sh {{ preflight_hold_seconds | int }} {{ preflight_owner | quote }}
  become: true
  changed_when: true
  register: preflight_hold
