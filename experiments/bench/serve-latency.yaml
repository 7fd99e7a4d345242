# The bridge on a drive that is slow to answer: its throughput, a target for the p99, and classes.
version: 1
workload: serve
params: {drive_model: nand, files: 8000, operations: 8000, file_size: 4k, setting: sendfile}
include:
  - {bridge: false, setting: threads}
  - {bridge: true}
  - {bridge: true, bursts: true, p99: 300us}
  - {bridge: true, bursts: true, p99: 300us, batch: 128}
  - {bridge: true, urgent: 1, classes: true}
  - {bridge: true, urgent: 1, classes: false}
