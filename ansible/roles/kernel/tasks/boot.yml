---
# After install.yml and the tuning role.
- name: Boot the kernel, and make it the default if it works
  ansible.builtin.import_tasks: trial.yml
  vars:
    kernel_arguments: "{{ [tuning_kernel_arguments, hitchhike_kernel_arguments] | flatten | join(' ') }}"

- name: Note which kernel was provisioned
  ansible.builtin.copy:
    content: "{{ kernel_release }}\n"
    dest: "{{ kernel_state }}/provisioned"
    mode: "0644"
  become: true
  when: kernel_release != preflight_host.provisioned and not ansible_check_mode
