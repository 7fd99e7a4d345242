# fio reads an NVMe drive through libaio, io_uring and Hitchhike.
version: 1
name: quickstart
workload: fio
params:
  device: ssd0
  size: 1GiB            # a drive is filled before it is read, and only this far
  rw: randread
  bs: 4k
  depth: 256            # reads in flight, for every engine
  merge: 64             # reads in one Hitchhike request
  batch: 64             # the most reads in one submission of the other engines
  accounting: grouped   # fio tracks 64 reads as one unit, so that its own cost hides less
  runtime: 2s
  ramp: 500ms
matrix:
  engine: [libaio, io_uring, io_uring-fixed, hitchhike-uring]
baseline: {engine: io_uring-fixed}
