---
- name: Install what runs need of the distribution
  ansible.builtin.include_role:
    name: packages
  vars:
    packages_names: "{{ [hitchhike_packages] | flatten }}"

- name: Install our tools
  vars:
    build_request:
      what: tools
      distribution: "{{ preflight_host.distribution }}"
      applications: "{{ 'all' if hitchhike_applications == 'all' else [hitchhike_applications] | flatten }}"
  block:
    - name: Find which tools are wanted
      ansible.builtin.import_role:
        name: build
        tasks_from: stamp

    - name: Say that the tools would be built
      ansible.builtin.debug:
        msg: "changed: the tools are built and installed in {{ hitchhike_prefix }}"
      changed_when: true
      when: build_plan.stamp != preflight_host.tools and ansible_check_mode

    - name: Replace the tools
      when: build_plan.stamp != preflight_host.tools and not ansible_check_mode
      block:
        - name: Build the tools
          ansible.builtin.import_role:
            name: build

        - name: Look for a running experiment
          ansible.builtin.include_role:
            name: preflight
            tasks_from: idle

        - name: Unpack the tools
          ansible.builtin.script: >-
            unpack.sh {{ build_incoming }}/tools.tar.gz {{ hitchhike_prefix | quote }} {{ build_plan.stamp }}
          become: true
          changed_when: true
