---
# `keep` leaves any of these as the host has it.
hitchhike_governor: performance
hitchhike_smt: false
hitchhike_scheduler: none
hitchhike_irqbalance: false

# CPUs, such as 0-1, for the interrupts that can be moved. NVMe's cannot.
hitchhike_irq_cpus: keep

# Polled queues on each NVMe drive. `auto` is one per core, up to 16 and to half of a drive's queues.
# Changing this or the next takes a reboot.
hitchhike_poll_queues: auto

# Or off, lazy, strict or passthrough.
hitchhike_iommu: keep
