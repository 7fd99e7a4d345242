---
# A build takes long, so roles ask again before each step that would disturb a run.
- name: Refuse a host that a run is using
  ansible.builtin.script: idle.sh {{ preflight_owner | quote }}
  become: true
  changed_when: false
  when: not ansible_check_mode and not preflight_locked | default(false)
