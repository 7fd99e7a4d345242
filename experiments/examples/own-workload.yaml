# A workload of your own, written in Python.
version: 1
workload: ./sequential.py
matrix:
  bs: [4k, 128k]
plots:
  - {x: bs, y: mib_per_second}
