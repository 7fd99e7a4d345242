version: 1
workload: fio
params: {device: ssd0, runtime: 1s, ramp: 200ms, size: 64MiB}
include: [{engine: hitchhike-uring, accounting: grouped, fio: {rate_iops: 100}}]
