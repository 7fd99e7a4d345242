---
# Undoes main.yml, however far that came.
- name: Look for {{ service_unit }}
  ansible.builtin.stat:
    path: "{{ preflight_host.root }}/etc/systemd/system/{{ service_unit }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  become: true
  register: service_unit_file

- name: Have no boot start {{ service_unit }}
  ansible.builtin.systemd_service:
    name: "{{ service_unit }}"
    enabled: false
  become: true
  when: service_unit_file.stat.exists

- name: Remove the files of {{ service_unit }}
  ansible.builtin.file:
    path: "{{ preflight_host.root }}{{ item }}"
    state: absent
  become: true
  loop: "{{ service_files | map(attribute='dest') | reverse }}"
