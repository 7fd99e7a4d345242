# Behind a lazy IOMMU, without the standing mapping. It has no floor: server.yaml has the default.
version: 1
workload: reads
params: {engine: hitchhike-uring, depth: 256, merge: 64, ios: 50000, iommu: lazy, premap: false}
matrix:
  bs: [4k, 32k]
