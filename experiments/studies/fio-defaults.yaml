# Does Debian's fio gain from merging as it is? With only iodepth set, it submits one read at a time.
# Afterwards it reads the same way again, and checks every block. This formats the drive.
version: 1
workload: command
command:
  packages: [fio]
  setup:
    - test -e {directory}/file ||
      fio --name=job --filename={directory}/file --size=16m --direct=1 --rw=write
      --verify=crc32c --do_verify=0 --verify_state_save=0
  run:
    - unset LD_LIBRARY_PATH
    - set -- --name=job --filename={directory}/file --direct=1 --rw=randread
      --ioengine={ioengine} --iodepth=64
    - /usr/bin/fio "$@" --io_size=400m
    - /usr/bin/fio "$@" --verify=crc32c --verify_state_save=0
  window: {from: ^Starting, to: 'groupid='}
params: {device: ssd0, filesystem: ext4, nomerges: 2, hold_us: 500}
matrix:
  ioengine: [libaio, io_uring]
  auto_merge: [false, true, hold]
baseline: {auto_merge: false}
