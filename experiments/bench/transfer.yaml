# Blocks of 4 KiB from a file to sockets: io_uring reads that are each linked to a send, and transfers.
version: 1
workload: command
command:
  source: ./client
  build: cc -O2 -static -o sender sender.c $(pkg-config --static --libs hitchhike)
  run: ./sender {way} {device}
params: {device: ssd0, filesystem: ext4, drive_model: instant}
matrix:
  way: [linked, transfer, transfer-linked]
baseline: {way: linked}
expect:
  - {metric: instructions_per_io, of: {way: linked}, against: {way: transfer}, at_least: 1.25}
