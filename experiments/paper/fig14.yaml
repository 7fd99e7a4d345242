# Figure 14 on generated graphs, with our graph engine in place of Blaze. Time is end to end, and
# both engines merge adjacent pages.
version: 1
name: fig14
workload: graph
repeat: 3
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  filesystem: ext4
  workers: 16
  depth: 512
  batch: 32
  start: 0
matrix:
  graph: [rmat27, uran27, rmat30]
  algorithm: [bfs, pagerank, wcc, bc]
  engine: [libaio, hitchhike-aio]
  merge: [32, 64, 128]
baseline: {engine: libaio}
plots:
  - {x: graph, y: seconds, series: engine}
