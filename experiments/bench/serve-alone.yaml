# nginx with one connection, where the bridge has nothing to batch.
version: 1
workload: serve
params: {drive_model: instant, files: 4000, operations: 4000, file_size: 4k, connections: 1}
matrix:
  bridge: [false, true]
baseline: {bridge: false}
# The page allocator's state moves a trial by up to half a percent.
repeat: 4
expect:
  - {metric: instructions_per_op, of: {bridge: true}, at_most: 1.02}
