version: 1
workload: fio
params: {device: ssd0, runtime: 1s, ramp: 200ms, size: 64MiB}
matrix: {engine: [io_uring-fixed, hitchhike-uring], bs: [4k, 8k]}
baseline: {engine: io_uring-fixed}
plots: [{x: bs, y: iops_ratio, series: engine}]
