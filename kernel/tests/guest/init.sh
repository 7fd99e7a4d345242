#!/bin/busybox sh
# shellcheck shell=dash
# The guest's init: run each line that comes in on the second serial port, and
# answer with its output and a last line that holds its exit status.
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t debugfs debug /sys/kernel/debug 2>/dev/null
mount -t tmpfs tmp /tmp

# An unprivileged user may register buffers only up to this limit.
ulimit -l unlimited

exec </dev/ttyS1 >/dev/ttyS1 2>&1
stty raw -echo
printf '\n\0360\n'

# Not in process 1: background jobs end as its children, and the signal makes
# busybox's read drop the part of a line that it already has.
(
	while read -r line; do
		(eval "$line") </dev/null
		printf '\n\036%d\n' "$?"
	done
)
reboot -f
