#!/bin/sh
# The lab's process 1. It starts sshd and nothing else, because whatever runs in
# the background is counted as the cost of a read. If it fails, the kernel panics
# and QEMU exits.
set -e
export PATH=/usr/sbin:/usr/bin

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup || true
mkdir -p /dev/pts /dev/shm /opt/hitchhike
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
mount -t ext4 -o ro /dev/vdb /opt/hitchhike
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

# With one hardware queue the default is mq-deadline, which keeps reads off the
# fast path and makes the baselines dearer than on a real drive.
for scheduler in /sys/block/nvme*/queue/scheduler; do
	echo none >"$scheduler"
done

mkdir /run/sshd
/usr/sbin/sshd -f /etc/ssh/lab_sshd_config
until [ -s /run/sshd.pid ]; do sleep 0.05; done
echo "The lab is ready"

# Waiting also reaps orphans.
while :; do
	sleep 1d &
	wait || true
done
