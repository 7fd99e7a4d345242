---
- name: Turn servers into Hitchhike hosts
  hosts: all
  gather_facts: false
  # No host may wait for another's reboot while its own trial runs out.
  strategy: free  # noqa: run-once[play]
  roles:
    - preflight
  tasks:
    - name: Provision the host
      block:
        - name: Check the tuning's settings
          ansible.builtin.import_role:
            name: tuning
            tasks_from: check

        - name: Install the tools
          ansible.builtin.import_role:
            name: tools

        # Before the tuning, which takes half of the CPUs from a host that builds for itself.
        - name: Install the kernel
          ansible.builtin.import_role:
            name: kernel
            tasks_from: install

        - name: Tune the host
          ansible.builtin.import_role:
            name: tuning

        - name: Boot the kernel
          ansible.builtin.import_role:
            name: kernel
            tasks_from: boot

      always:
        - name: Release the host
          ansible.builtin.import_role:
            name: preflight
            tasks_from: release
