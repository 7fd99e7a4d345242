---
tuning_switch: {"true": "on", "yes": "on", "false": "off", "no": "off"}
tuning_settings: >-
  governor={{ hitchhike_governor }}
  smt={{ tuning_switch.get(hitchhike_smt | string | lower, hitchhike_smt) }}
  scheduler={{ hitchhike_scheduler | default('none', true) }}
  irqbalance={{ tuning_switch.get(hitchhike_irqbalance | string | lower, hitchhike_irqbalance) }}
  irq_cpus={{ hitchhike_irq_cpus }}
tuning_poll_queues: >-
  {{ tuning_spare.stdout | regex_search('(?<=queues=)[0-9]+') if hitchhike_poll_queues == 'auto' else hitchhike_poll_queues }}

# YAML reads a bare `off` as false.
tuning_iommu: "{{ tuning_switch.get(hitchhike_iommu | string | lower, hitchhike_iommu | string) }}"
# As in hitchhike/hosts/iommu.py.
tuning_iommu_arguments:
  keep: ""
  "off": intel_iommu=off amd_iommu=off
  lazy: intel_iommu=on iommu.passthrough=0 iommu.strict=0
  strict: intel_iommu=on iommu.passthrough=0 iommu.strict=1
  passthrough: intel_iommu=on iommu.passthrough=1

tuning_unit: hitchhike-tune.service
tuning_unit_files:
  - {dest: /etc/hitchhike-tuning.conf, content: "{{ tuning_settings }}\n"}
  - {dest: /usr/local/sbin/hitchhike-tune, src: hitchhike-tune.sh, mode: "0755"}
  - {dest: /etc/systemd/system/hitchhike-tune.service, src: hitchhike-tune.service}

# The kernel role puts these on trial.
tuning_kernel_arguments:
  - "{{ [] if hitchhike_poll_queues == 'keep' else ['nvme.poll_queues=' ~ tuning_poll_queues] }}"
  - "{{ tuning_iommu_arguments[tuning_iommu].split() }}"
