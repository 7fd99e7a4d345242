# Random rows of a file that is not cached, through np.memmap and through hitchhike.open_array.
version: 1
workload: command
repeat: 3
command:
  source: ../..  # With the package itself.
  packages: [python3-numpy, python3-platformdirs]
  setup: echo 3 > /proc/sys/vm/drop_caches
  run: PYTHONPATH=. python3 -B experiments/bench/rows.py {reader} {device} {row_bytes} {rows}
  window: {from: ready, to: rows=}
  metrics: {operations: 'rows=(\d+)'}
params: {device: ssd0, filesystem: ext4, size: 768MiB}
include:
  - {reader: memmap, row_bytes: 400, rows: 20480}
  - {reader: open_array, row_bytes: 400, rows: 20480}
  - {reader: memmap, row_bytes: 36864, rows: 2048}
  - {reader: open_array, row_bytes: 36864, rows: 2048}
baseline: {reader: memmap}
expect:
  - {metric: instructions_per_op, of: {reader: open_array, row_bytes: 400}, at_most: 0.2}
