---
tuning_switch: {"true": "on", "yes": "on", "false": "off", "no": "off"}
tuning_settings: >-
  governor={{ hitchhike_governor }}
  smt={{ tuning_switch.get(hitchhike_smt | string | lower, hitchhike_smt) }}
  scheduler={{ hitchhike_scheduler | default('none', true) }}
  irqbalance={{ tuning_switch.get(hitchhike_irqbalance | string | lower, hitchhike_irqbalance) }}
  irq_cpus={{ hitchhike_irq_cpus }}
tuning_poll_queues: "{{ [preflight_host.cores | int, 16] | min if hitchhike_poll_queues == 'auto' else hitchhike_poll_queues }}"

tuning_unit: hitchhike-tune.service
tuning_unit_files:
  - {dest: /etc/hitchhike-tuning.conf, content: "{{ tuning_settings }}\n"}
  - {dest: /usr/local/sbin/hitchhike-tune, src: hitchhike-tune.sh, mode: "0755"}
  - {dest: /etc/systemd/system/hitchhike-tune.service, src: hitchhike-tune.service}

# The kernel role puts these on trial.
tuning_kernel_arguments: "{{ [] if hitchhike_poll_queues == 'keep' else ['nvme.poll_queues=' ~ tuning_poll_queues] }}"
