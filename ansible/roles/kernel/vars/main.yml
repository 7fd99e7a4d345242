---
# variant.yml passes a kernel_variant: any of series, patches, config and source. Its
# kernel_spared are the releases of other variants that are not to make room for it.
kernel_folder: "{{ inventory_dir | default('.', true) }}"
kernel_supplied: >-
  {{ [] if kernel_variant is defined
     else [kernel_folder] | product([hitchhike_kernel_packages] | flatten | map('expanduser')) | map('path_join') | list }}
kernel_base: >-
  {{ lookup('ansible.builtin.file', [kernel_folder, hitchhike_kernel_base_config | expanduser] | path_join, errors='ignore')
     if hitchhike_kernel_base_config else preflight_host.config | default('') | b64decode }}
kernel_provisioned: "{{ preflight_kernels | selectattr(1, 'eq', preflight_host.provisioned) | first | default([]) }}"
kernel_was_built: "{{ kernel_provisioned[2] | default('custom') != 'custom' }}"
kernel_plain_request:
  what: kernel
  distribution: "{{ preflight_host.distribution }}"
  base: "{{ kernel_base }}"
  options: "{{ hitchhike_kernel_config }}"
  modules: "{{ hitchhike_kernel_modules }}"
  loaded: "{{ preflight_host.modules if hitchhike_kernel_modules == 'needed' else '' }}"
  series: true
  patches: []
  source: null
  same_source_as: ""
  same_compiler_as: ""
kernel_variant_request:
  options: "{{ hitchhike_kernel_config | combine(kernel_variant.config | default({})) }}"
  series: "{{ kernel_variant.series | default(true) }}"
  patches: "{{ kernel_variant.patches | default([]) }}"
  source: "{{ kernel_variant.source | default(none) }}"
  same_source_as: "{{ kernel_provisioned[2] | default('') }}"
  same_compiler_as: "{{ preflight_host.compiler | default('') if kernel_was_built else '' }}"
kernel_request: "{{ kernel_plain_request | combine(kernel_variant_request if kernel_variant is defined else {}) }}"
kernel_stamp: >-
  {{ (kernel_sums.results | map(attribute='stat.checksum') | join | hash('sha256'))[:16]
     if kernel_supplied else build_plan.stamp }}
kernel_files: >-
  {{ [build_incoming] | product((kernel_supplied or [build_result.path]) | map('basename')) | map('path_join') | list }}
kernel_found: "{{ dict(kernel_inspection.stdout_lines | select('match', '[a-z]+=') | map('split', '=', 1)) }}"
kernel_boot: "{{ dict(kernel_status.stdout_lines | select('match', '[a-z_]+=') | map('split', '=', 1)) }}"
kernel_state: "{{ preflight_host.root }}/var/lib/hitchhike"
kernel_links: "{{ preflight_host.root }}/etc/systemd/network"

kernel_unit: hitchhike-trial.service
kernel_unit_files:
  - {dest: /var/lib/hitchhike/trial-seconds, content: "{{ hitchhike_trial_seconds | int | string }}\n"}
  - {dest: /var/lib/hitchhike/original-modules, content: "{{ preflight_host.modules }}\n"}
  - {dest: /var/lib/hitchhike/esp, content: "{{ preflight_host.esp | default('') }}\n"}
  - {dest: /usr/local/sbin/hitchhike-boot, src: hitchhike-boot.sh, mode: "0755"}
  - {dest: /etc/systemd/system/hitchhike-trial.service, src: hitchhike-trial.service}
  # Our arguments live in GRUB's environment, so that new ones are on trial too.
  - {dest: /etc/grub.d/01_hitchhike, src: 01_hitchhike, mode: "0755"}
  - {dest: /etc/default/grub.d/zz-hitchhike.cfg, src: zz-hitchhike.cfg}

# provision/boot.py renders these two as well, so they keep to Jinja's own filters.
# The seconds that it takes for a trial to run out and the old kernel to boot.
kernel_patience: "{{ 2 * (hitchhike_reboot_seconds | int) + hitchhike_trial_seconds | int + 60 }}"
kernel_diagnosis: |-
  {% if 'untried' in kernel_boot -%}
  GRUB did not take the trial from its environment block. Another loader, such as a network boot, may choose this host's kernel.
  {%- elif kernel_boot.last_trial == 'expired' -%}
  It booted, but had no network, or was not reached in {{ hitchhike_trial_seconds }} s. See the host's: journalctl --boot=-1
  {%- else -%}
  It panicked, hung or was not loaded. The host's console shows why.
  {%- endif %}
