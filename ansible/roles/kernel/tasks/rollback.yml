---
- name: Go back to the distribution's kernel
  when: "'original' in preflight_host"
  block:
    - name: Refuse a host that has no other kernel
      hitchhike_refuse:
        msg: |-
          the distribution's kernel is no longer installed
          Install it again with apt-get, and then roll back.
      when: not preflight_host.original

    - name: Choose the kernel to go back to
      ansible.builtin.set_fact:
        kernel_release: "{{ preflight_host.original }}"

    - name: Boot it, and make it the default
      ansible.builtin.import_tasks: trial.yml
      vars:
        kernel_arguments: ""

    - name: Purge our kernels
      ansible.builtin.include_role:
        name: packages
      vars:
        packages_action: purge
        packages_names: >-
          {{ preflight_kernels | rejectattr(1, 'eq', kernel_release) | map('join', ' ')
             | map('split', ' ', 3) | selectattr(3, 'defined') | map('last') | map('split') | flatten | unique }}

    - name: Remove the notes on our kernels
      ansible.builtin.file:
        path: "{{ kernel_state }}/{{ item }}"
        state: absent
      become: true
      loop: [provisioned, kernels]

    - name: Find the files that keep the network cards' names
      ansible.builtin.find:
        paths: "{{ kernel_links }}"
        patterns: 98-hitchhike-*.link
      become: true
      register: kernel_names

    - name: Remove those files
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      become: true
      loop: "{{ kernel_names.files | map(attribute='path') }}"

    - name: Remove the way back to the default kernel
      ansible.builtin.include_role:
        name: service
        tasks_from: remove
      vars:
        service_unit: "{{ kernel_unit }}"
        service_files: "{{ kernel_unit_files }}"

    # Last: while the pin is there, an interrupted rollback can be run again.
    - name: Put GRUB back as it was
      ansible.builtin.script: hitchhike-boot.sh unpin {{ preflight_check }}
      become: true
      check_mode: false
      changed_when: true
