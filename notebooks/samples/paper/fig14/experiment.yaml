# fig14.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: fig14.quick
workload: graph
repeat: 1
host: {scheduler: none}
params: {device: ssd0, filesystem: ext4, workers: 1, depth: 512, batch: 32, start: 0, tolerance: 0.01}
matrix:
  graph: [rmat15, uran15]
  algorithm: [bfs, pagerank, wcc, bc]
  engine: [libaio, hitchhike-aio]
  merge: [64]
baseline: {engine: libaio}
plots:
- {x: graph, y: seconds, series: engine}
