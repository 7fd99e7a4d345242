# Blocking direct reads of many threads, which the bridge joins, and of one, which it cannot.
version: 1
workload: ./threads.py
params: {drive_model: optane}
matrix:
  readers: [32, 1]
  bridge: [none, plain, all]
baseline: {bridge: none}
expect:
  - {metric: instructions_per_io, of: {bridge: none, readers: 32}, against: {bridge: plain}, at_least: 1.2}
  - {metric: instructions_per_io, of: {bridge: plain, readers: 1}, against: {bridge: none}, at_most: 1.02}
