---
# Takes preflight_login_host. Ansible cannot tell that ssh's own configuration logs in as root,
# and would call sudo, which such a host need not have.
- name: See who we are on {{ preflight_login_host }}
  ansible.builtin.raw: id -u
  delegate_to: "{{ preflight_login_host }}"
  vars:
    ansible_become: false
  register: preflight_login
  check_mode: false
  changed_when: false

- name: Do without sudo as root
  ansible.builtin.set_fact:
    ansible_become: false  # noqa: var-naming[no-role-prefix]
  delegate_to: "{{ preflight_login_host }}"
  delegate_facts: true
  when: "'0' in preflight_login.stdout_lines"
