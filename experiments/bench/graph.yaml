# A BFS. Each engine tries three sizes of submission, and all must do the same work.
version: 1
workload: graph
params: {algorithm: bfs, graph: rmat20, workers: 1}
matrix:
  engine: [libaio, io_uring-fixed, hitchhike-aio, hitchhike-uring]
  batch: [32, 64, 128]
  merge: [32, 64, 128]
baseline: {engine: libaio, batch: 64}
expect:
  - {metric: checksum, of: {algorithm: bfs}, at_least: 1, at_most: 1}
  - {metric: ios_done, of: {algorithm: bfs}, at_least: 1, at_most: 1}
