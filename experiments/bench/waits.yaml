# When a held read is sent if its program never enters the kernel again. The bound is in bench.py.
version: 1
workload: command
command:
  source: ./client
  build: cc -O2 -static -o waits waits.c -luring -laio
  run: ./waits {way} {device} $(cat /proc/sys/fs/hitchhike_hold_us)
  readonly: true
params: {device: ssd0, auto_merge: hold}
matrix:
  way: [aio, uring]
  hold_us: [100, 500]
