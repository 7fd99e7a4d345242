---
- name: Hold the host
  ansible.builtin.include_role:
    name: preflight
    tasks_from: hold
  vars:
    preflight_hold_seconds: "{{ kernel_patience }}"

- name: Tell GRUB to boot the kernel once
  ansible.builtin.script: hitchhike-boot.sh arm {{ kernel_release | quote }} {{ kernel_arguments | quote }}
  become: true
  changed_when: true

- name: Leave the controller's own reboot to the user
  ansible.builtin.fail:
    msg: |-
      this host is the controller, and its next boot is a trial of {{ kernel_release }}
      Reboot it, and run this command again within {{ hitchhike_trial_seconds }} s, or it goes back to {{ kernel_boot.default }}.
  when: ansible_connection | default('') == 'local'

- name: Reboot, and wait for a new boot id
  become: true
  block:
    - name: Reboot into {{ kernel_release }}
      ansible.builtin.reboot:
        reboot_command: /bin/systemctl --no-block reboot
        reboot_timeout: "{{ kernel_patience }}"

  rescue:
    - name: Report a host that did not come back
      ansible.builtin.fail:
        msg: |-
          the host did not come back from booting {{ kernel_release }}: {{ ansible_failed_result.msg | default('') }}
          Its default is still {{ kernel_boot.default }}, so a power cycle brings it back.

- name: See what came up
  ansible.builtin.import_tasks: status.yml

- name: Report a host that came back on another kernel
  ansible.builtin.fail:
    msg: |-
      {{ kernel_release }} failed its trial boot, and the host came back by itself on {{ which }}, {{ kernel_boot.running }}
      {{ kernel_diagnosis }}
  vars:
    which: "{{ 'the old kernel' if kernel_boot.running == kernel_boot.default else 'a kernel that is not its default' }}"
  when: "'is_running' not in kernel_boot"
