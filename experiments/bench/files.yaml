# Batches of 64 whose reads go to 16 files in turn: merged, and as requests for several files.
version: 1
workload: command
command:
  source: ./client
  build: cc -O2 -static -o client client.c $(pkg-config --static --libs hitchhike)
  setup:
    - for n in $(seq 16); do test -e {directory}/file$n ||
      "$HITCHHIKE_PREFIX"/bin/reads --fill --size=16MiB {directory}/file$n; done
  run: ./client {way} {directory}/file*
params: {device: ssd0, filesystem: ext4, nomerges: 2}
matrix:
  way: [aio, uring]
  auto_merge: [false, true]
include:
  - {way: hitchhike-aio}
  - {way: hitchhike-uring}
expect:
  - metric: instructions_per_io
    of: {way: aio, auto_merge: false}
    against: {auto_merge: true}
    at_least: 2.5  # The aim is 3.5.
  - metric: instructions_per_io
    of: {way: uring, auto_merge: false}
    against: {auto_merge: true}
    at_least: 2.5  # The aim is 3.5.
