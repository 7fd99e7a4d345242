version: 1
workload: fio
params: {device: ssd0, runtime: 1s, ramp: 200ms, size: 64MiB}
include: [{engine: hitchhike-uring, accounting: grouped, fio: {random_distribution: "zipf:0.99"}}]
