# Does PostgreSQL 18 gain from merging as it is? It submits a bitmap scan's reads one at a time.
# The build takes it from conda-forge, and so needs micromamba. This formats the drive.
version: 1
workload: command
command:
  source: ./postgresql
  build: sh fetch.sh
  setup: sh postgres.sh load {directory}
  run: sh postgres.sh scan {directory} {in_flight}
  window: {from: '"started"', to: '"ended"'}
  metrics: {checksum: {pattern: 'checksum = "(\d+)"', take: sum}}
params: {device: ssd0, filesystem: ext4, nomerges: 2, hold_us: 500}
matrix:
  in_flight: [16, 256]  # The first is PostgreSQL's default.
  auto_merge: [false, true, hold]
baseline: {auto_merge: false}
