---
- name: Log in
  ansible.builtin.import_tasks: login.yml
  vars:
    preflight_login_host: "{{ inventory_hostname }}"

# A script and not modules: it has to tell whether the host's Python can run those.
- name: Look at the host
  ansible.builtin.script: preflight.sh {{ hitchhike_prefix | quote }}
  become: true
  register: preflight_result
  check_mode: false
  changed_when: false

- name: Refuse another machine than the one that was locked
  hitchhike_refuse:
    msg: |-
      Ansible reached another machine than `hitchhike run` would
      Give this host an address that always leads to the same one.
  when: preflight_boot_ids[inventory_hostname] | default(preflight_host.boot_id) != preflight_host.boot_id

- name: Look for a running experiment
  ansible.builtin.import_tasks: idle.yml

- name: Refuse a host that cannot be provisioned safely
  hitchhike_refuse:
    msg: |-
      {% for obstacle in obstacles %}
      {{ obstacle[1] }}
      {{ obstacle[2] }} To go on anyway, add {{ obstacle[0] }} to hitchhike_ignore.
      {% endfor %}
  vars:
    obstacles: "{{ preflight_problems | rejectattr(0, 'in', preflight_ignored) | list }}"
  when: obstacles | length > 0
