# What the series costs ordinary reads while merging is off. One trial's noise is as wide as that.
version: 1
workload: reads
repeat: 3
params: {depth: 256, batch: 64, ios: 100000, iommu: "off"}
include:
  - {kernel: stock, engine: libaio}
  - {kernel: hitchhike, engine: libaio}
  - {kernel: stock, engine: io_uring-fixed}
  - {kernel: hitchhike, engine: io_uring-fixed}
  - {kernel: stock, engine: libaio, volume: linear, ios: 50000}
  - {kernel: hitchhike, engine: libaio, volume: linear, ios: 50000}
  - {kernel: stock, engine: io_uring-fixed, volume: linear, ios: 50000}
  - {kernel: hitchhike, engine: io_uring-fixed, volume: linear, ios: 50000}
  - {kernel: stock, engine: libaio, filesystem: ext4}
  - {kernel: hitchhike, engine: libaio, filesystem: ext4}
  - {kernel: stock, engine: io_uring-fixed, filesystem: ext4}
  - {kernel: hitchhike, engine: io_uring-fixed, filesystem: ext4}
  - {kernel: stock, engine: libaio, iommu: lazy, ios: 50000}
  - {kernel: hitchhike, engine: libaio, iommu: lazy, ios: 50000}
  - {kernel: stock, engine: io_uring-fixed, iommu: lazy, ios: 50000}
  - {kernel: hitchhike, engine: io_uring-fixed, iommu: lazy, ios: 50000}
expect:
  - metric: instructions_per_io
    of: {kernel: hitchhike}
    against: {kernel: stock}
    at_most: 1.02
