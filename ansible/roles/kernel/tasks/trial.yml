---
# Takes kernel_release and kernel_arguments, and leaves them running and the default.
- name: See what is left to do
  ansible.builtin.import_tasks: status.yml

- name: Say that the host would reboot
  ansible.builtin.debug:
    msg: "changed: the host reboots into {{ kernel_release or 'the new kernel' }}"
  changed_when: true
  when: ansible_check_mode and 'is_running' not in kernel_boot

- name: Boot the kernel once
  ansible.builtin.include_tasks: reboot.yml
  when: not ansible_check_mode and 'is_running' not in kernel_boot

- name: Make the kernel the default if it works
  become: true
  when: not ansible_check_mode and ('pending' in kernel_boot or 'is_default' not in kernel_boot)
  block:
    - name: Verify a Hitchhike read
      ansible.builtin.script: verify.sh {{ (hitchhike_prefix ~ '/bin/reads') | quote }}
      changed_when: false

    - name: Make the kernel the default
      ansible.builtin.script: hitchhike-boot.sh keep {{ kernel_arguments | quote }}
      changed_when: true

  rescue:
    - name: Hold the host
      ansible.builtin.include_role:
        name: preflight
        tasks_from: hold
      vars:
        preflight_hold_seconds: "{{ kernel_patience }}"

    - name: Reboot into the default kernel
      ansible.builtin.reboot:
        reboot_command: /bin/systemctl --no-block reboot
        reboot_timeout: "{{ hitchhike_reboot_seconds | int + hitchhike_trial_seconds | int }}"
      when: "'is_default' not in kernel_boot and ansible_connection | default('') != 'local'"

    - name: Report a kernel that booted but does not work
      ansible.builtin.fail:
        msg: |-
          {{ kernel_release }} booted, but failed its check, so the default is still {{ kernel_boot.default }}:
          {{ (ansible_failed_result.stdout | default('') ~ ansible_failed_result.msg | default('')) | trim | replace('\r', '') }}
          Its log is in the host's journal.
