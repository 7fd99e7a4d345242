# What a server has and the plain lab lacks: an IOMMU, volumes, and files of many extents.
version: 1
workload: reads
params: {depth: 256, merge: 64, batch: 64, ios: 50000, iommu: "off"}
include:
  - {iommu: lazy, engine: io_uring-fixed}
  - {iommu: lazy, engine: hitchhike-uring}
  - {iommu: lazy, bs: 32k, engine: io_uring-fixed}
  - {iommu: lazy, bs: 32k, engine: hitchhike-uring}
  - {volume: linear, engine: io_uring-fixed}
  - {volume: linear, engine: hitchhike-uring}
  - {volume: stripe, device: [ssd0, ssd1], engine: io_uring-fixed}
  - {volume: stripe, device: [ssd0, ssd1], engine: hitchhike-uring}
  - {volume: raid0, device: [ssd0, ssd1], engine: io_uring-fixed}
  - {volume: raid0, device: [ssd0, ssd1], engine: hitchhike-uring}
  - {filesystem: ext4, extents: 2048, engine: io_uring-fixed}
  - {filesystem: ext4, extents: 2048, engine: hitchhike-uring}
  - {filesystem: xfs, extents: 2048, engine: io_uring-fixed}
  - {filesystem: xfs, extents: 2048, engine: hitchhike-uring}
baseline: {engine: io_uring-fixed}
expect:
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, iommu: lazy, bs: 4k}
    against: {engine: hitchhike-uring}
    at_least: 9  # The aim is 16.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, iommu: lazy, bs: 32k}
    against: {engine: hitchhike-uring}
    at_least: 4  # The aim is 8.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, volume: linear}
    against: {engine: hitchhike-uring}
    at_least: 7  # The aim is 11.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, volume: stripe}
    against: {engine: hitchhike-uring}
    at_least: 5  # The aim is 9.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, volume: raid0}
    against: {engine: hitchhike-uring}
    at_least: 5  # The aim is 9.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: ext4}
    against: {engine: hitchhike-uring}
    at_least: 6  # The aim is 9.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: xfs}
    against: {engine: hitchhike-uring}
    at_least: 6  # The aim is 9.
