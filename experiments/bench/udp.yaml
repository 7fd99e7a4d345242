# A block server over UDP, with its client. The lab's AF_XDP copies, as veth has no other mode.
version: 1
workload: ./udp.py
params: {drive_model: instant}
matrix:
  transport: [sockets, xdp]
baseline: {transport: sockets}
expect:
  - {metric: instructions_per_io, of: {transport: xdp}, at_most: 1}
