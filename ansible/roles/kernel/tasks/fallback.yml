---
# Wherever this is interrupted, the host boots the kernel that it runs, and can be rolled back.
# So the pin comes before GRUB is told to read it, and the menu, which allows trials, comes last.
- name: Pin the default kernel
  ansible.builtin.script: hitchhike-boot.sh pin {{ preflight_check }}
  become: true
  register: kernel_pin
  check_mode: false
  changed_when: "'changed: ' in kernel_pin.stdout"

- name: Make the folder for GRUB's settings
  ansible.builtin.file:
    path: "{{ preflight_host.root }}/etc/default/grub.d"
    state: directory
    mode: "0755"
  become: true

- name: Install the way back to the default kernel
  ansible.builtin.include_role:
    name: service
  vars:
    service_unit: "{{ kernel_unit }}"
    service_files: "{{ kernel_unit_files }}"

- name: Bring GRUB's menu up to date
  ansible.builtin.script: hitchhike-boot.sh refresh {{ preflight_check }}
  become: true
  register: kernel_menu
  check_mode: false
  changed_when: "'changed: ' in kernel_menu.stdout"
