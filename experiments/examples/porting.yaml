# A program on libaio, and the same one ported to Hitchhike.
version: 1
workload: command
command:
  source: ./lookup
  sources:
    original: {}
    ported: {patches: [./lookup-hitchhike.patch]}
  build:
    - cmake -B build -DCMAKE_BUILD_TYPE=Release
    - cmake --build build
  run: build/lookup {device} {rows}
  readonly: true
  window: {from: index is ready, to: Found}
  metrics:
    operations: 'Found (\d+) rows'
    checksum: 'checksum (\d+)'
params: {device: ssd0, size: 1GiB, rows: 100000}
matrix:
  source: [original, ported]
baseline: {source: original}
