version: 1
name: sample
workload: command
command:
  run: head -c 4096 /dev/zero >{directory}/file; wc -c <{directory}/file
  metrics: {bytes: '(\d+)'}
params: {directory: /dev/shm}
