---
- name: Undo the kernel and the tuning
  hosts: all
  gather_facts: false
  # No host may wait for another's reboot while its own trial runs out.
  strategy: free  # noqa: run-once[play]
  roles:
    - preflight
  tasks:
    - name: Roll the host back
      block:
        - name: Undo the tuning
          ansible.builtin.import_role:
            name: tuning
            tasks_from: rollback

        - name: Undo the kernel
          ansible.builtin.import_role:
            name: kernel
            tasks_from: rollback

      always:
        - name: Release the host
          ansible.builtin.import_role:
            name: preflight
            tasks_from: release
