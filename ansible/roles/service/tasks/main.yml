---
# Takes service_unit and service_files, each a dest with a src or a content, and perhaps a mode.
# The files go in their order, and the unit is enabled last.
- name: Install the files of {{ service_unit }}
  ansible.builtin.copy:
    src: "{{ item.src | default(omit) }}"
    content: "{{ item.content | default(omit) }}"
    dest: "{{ preflight_host.root }}{{ item.dest }}"
    mode: "{{ item.mode | default('0644') }}"
  become: true
  loop: "{{ service_files }}"
  loop_control:
    label: "{{ item.dest }}"
  register: service_copies

- name: Say which files changed
  ansible.builtin.debug:
    msg: |-
      {% for copy in service_changes %}
      changed: {{ copy.item.dest }}
      {% endfor %}
  vars:
    service_changes: "{{ service_copies.results | select('changed') | list }}"
  when: service_changes | length > 0

- name: Have each boot start {{ service_unit }}
  ansible.builtin.systemd_service:
    name: "{{ service_unit }}"
    enabled: true
  become: true
  # The module fails on a unit that a check has not installed.
  when: not (ansible_check_mode and service_copies is changed)
