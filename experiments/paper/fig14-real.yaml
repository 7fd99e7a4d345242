# Figure 14 on real graphs, each with its own start vertex. docs/reproduce.md says where to get them.
version: 1
name: fig14-real
workload: graph
repeat: 3
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  filesystem: ext4
  workers: 16
  depth: 512
  batch: 32
matrix:
  graph: [graphs/twitter.gr.index, graphs/sk2005.gr.index, graphs/friendster.gr.index]
  start: [12, 50395005, 101]
  algorithm: [bfs, pagerank, wcc, bc]
  engine: [libaio, hitchhike-aio]
  merge: [32, 64, 128]
exclude:
  - {graph: graphs/twitter.gr.index, start: 50395005}
  - {graph: graphs/twitter.gr.index, start: 101}
  - {graph: graphs/sk2005.gr.index, start: 12}
  - {graph: graphs/sk2005.gr.index, start: 101}
  - {graph: graphs/friendster.gr.index, start: 12}
  - {graph: graphs/friendster.gr.index, start: 50395005}
baseline: {engine: libaio}
plots:
  - {x: graph, y: seconds, series: engine}
