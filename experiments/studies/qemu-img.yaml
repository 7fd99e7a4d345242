# Does QEMU's block layer gain from merging as it is? `qemu-img bench` submits one read at a time.
# It drops what it reads, so a conversion then reads the same way and is checked. This formats the drive.
version: 1
workload: command
command:
  packages: [qemu-utils]
  run:
    - unset LD_LIBRARY_PATH
    - qemu-img bench -f raw -t none -i {aio} -d 64 -c 50000 -s 4k -S 12k {device}
    - qemu-img convert -m 16 -W -T none --image-opts
      driver=raw,file.aio={aio},file.filename={device} {directory}/copy
    - cmp {device} {directory}/copy
  window: {from: ^Sending, to: ^Run completed}
params: {device: ssd0, filesystem: ext4, size: 16MiB, nomerges: 2, hold_us: 500}
matrix:
  aio: [native, io_uring]
  auto_merge: [false, true, hold]
baseline: {auto_merge: false}
