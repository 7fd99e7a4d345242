---
- name: Let runs use the host
  ansible.builtin.file:
    path: "{{ preflight_host.root }}/var/lib/hitchhike/held"
    state: absent
  become: true
  when: preflight_hold is defined and preflight_hold is changed
