---
# Sets kernel_release. The default kernel stays as it is.
- name: Refuse a host without a configuration to start from
  hitchhike_refuse:
    msg: |-
      {{ hitchhike_kernel_base_config or '/boot/config-' ~ preflight_host.running }} is missing
      Name a configuration with hitchhike_kernel_base_config.
  when: not kernel_supplied and not kernel_base

- name: Refuse a choice of modules that means nothing
  hitchhike_refuse:
    msg: |-
      hitchhike_kernel_modules is '{{ hitchhike_kernel_modules }}'
      Give it needed or all.
  when: hitchhike_kernel_modules not in ['needed', 'all']

- name: Make sure that a variant will compare with the provisioned kernel
  when: kernel_variant is defined and kernel_was_built
  block:
    - name: Find which kernel would be provisioned now
      ansible.builtin.import_role:
        name: build
        tasks_from: stamp
      vars:
        build_request: "{{ kernel_plain_request }}"

    - name: Refuse a variant of a kernel that is out of date
      hitchhike_refuse:
        msg: |-
          the kernel's settings or patches have changed since {{ preflight_host.provisioned }} was provisioned
          Run `hitchhike provision` again, so that all kernels start from the same.
      when: preflight_host['release_' ~ build_plan.stamp] | default('') != preflight_host.provisioned

- name: Find which kernel is wanted
  ansible.builtin.import_role:
    name: build
    tasks_from: stamp
  vars:
    build_request: "{{ kernel_request }}"
  when: not kernel_supplied

- name: Hash the supplied packages
  ansible.builtin.stat:
    path: "{{ item }}"
    follow: true
    get_mime: false
    get_attributes: false
  delegate_to: localhost
  become: false
  loop: "{{ kernel_supplied }}"
  register: kernel_sums

- name: Refuse packages that are not there
  hitchhike_refuse:
    msg: |-
      no such file: {{ absent | map(attribute='item') | join(', ') }}
      hitchhike_kernel_packages names .deb files on the controller.
  vars:
    absent: "{{ kernel_sums.results | selectattr('stat.checksum', 'undefined') | list }}"
  when: absent | length > 0

- name: Pin the default kernel, and install the way back to it
  ansible.builtin.import_tasks: fallback.yml

- name: Keep the network cards' names
  ansible.builtin.import_tasks: names.yml

- name: See whether the kernel is installed
  ansible.builtin.set_fact:
    kernel_release: "{{ preflight_host['release_' ~ kernel_stamp] | default('') }}"

- name: Say that a kernel would be installed
  ansible.builtin.debug:
    msg: "changed: a kernel is {{ 'copied' if kernel_supplied else 'built' }} and installed"
  changed_when: true
  when: not kernel_release and ansible_check_mode

- name: Get the kernel onto the host
  when: not kernel_release and not ansible_check_mode
  block:
    - name: Build the kernel
      ansible.builtin.import_role:
        name: build
      vars:
        build_request: "{{ kernel_request }}"
      when: not kernel_supplied

    - name: Say how large the kernel is
      ansible.builtin.debug:
        msg: "changed: the kernel is built, of {{ build_result.size }}"
      when: not kernel_supplied

    - name: Copy the supplied packages
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ build_incoming }}/"
        mode: "0644"
        directory_mode: "0755"
      become: true
      loop: "{{ kernel_supplied }}"

    - name: Refuse a kernel that lacks a driver, or does not fit
      ansible.builtin.script: >-
        inspect.sh {{ preflight_host.drivers.split() | difference(preflight_ignored) | join(' ') | quote }}
        {{ [preflight_host.provisioned, kernel_spared | default([])] | flatten | join(' ') | quote }}
        {{ kernel_files | map('quote') | join(' ') }}
      become: true
      register: kernel_inspection
      changed_when: false

    - name: Purge the kernels that make room for it
      ansible.builtin.include_role:
        name: packages
      vars:
        packages_action: purge
        packages_names: "{{ kernel_found.evict.split() }}"

    - name: Install the kernel's packages
      ansible.builtin.include_role:
        name: packages
      vars:
        packages_names: "{{ kernel_files }}"
      when: not kernel_found.installed

    - name: Make the folder for notes on kernels
      ansible.builtin.file:
        path: "{{ kernel_state }}/kernels"
        state: directory
        mode: "0755"
      become: true

    - name: Note where the kernel came from, so that it is not built again
      ansible.builtin.copy:
        content: |
          {{ kernel_found.release }} {{ 'custom' if kernel_supplied else build_result.source }} {{ kernel_found.purge }}
        dest: "{{ kernel_state }}/kernels/{{ kernel_stamp }}"
        mode: "0644"
      become: true

    - name: Remove the kernel's package files
      ansible.builtin.file:
        path: "{{ build_incoming }}"
        state: absent
      become: true

    - name: Take the kernel's release
      ansible.builtin.set_fact:
        kernel_release: "{{ kernel_found.release }}"
