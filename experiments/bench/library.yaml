# libhitchhike against the same loop written on liburing. A lone read bears all that is paid per call.
version: 1
workload: reads
repeat: 5
include:
  - {depth: 256, batch: 64, ios: 100000, engine: liburing}
  - {depth: 256, batch: 64, ios: 100000, engine: io_uring-fixed}
  - {depth: 256, batch: 64, ios: 100000, engine: nil}
  - {depth: 1, batch: 1, ios: 5000, engine: liburing}
  - {depth: 1, batch: 1, ios: 5000, engine: io_uring-fixed}
  - {depth: 1, batch: 1, ios: 5000, engine: nil}
