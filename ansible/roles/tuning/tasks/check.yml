---
- name: Refuse settings that mean nothing
  hitchhike_refuse:
    msg: |-
      the tuning is not valid: {{ tuning_settings }} poll_queues={{ hitchhike_poll_queues }}
      Give smt and irqbalance true or false, irq_cpus a list such as 0,2-3, and poll_queues a number or auto.
  when: >-
    tuning_settings is not match('governor=\w+ smt=(on|off|keep) scheduler=[\w-]+ irqbalance=(on|off|keep) irq_cpus=(keep|[\d,-]+)$')
    or hitchhike_poll_queues | string is not match('(auto|keep|\d+)$')

- name: Refuse an IOMMU mode that means nothing
  hitchhike_refuse:
    msg: |-
      hitchhike_iommu is '{{ hitchhike_iommu }}'
      Give it one of: {{ tuning_iommu_arguments | join(', ') }}.
  when: tuning_iommu not in tuning_iommu_arguments
