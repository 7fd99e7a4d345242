#!/bin/sh
# Prints name=value lines about this host. $1 is the prefix of our tools.
echo "uid=$(id -u)"
echo "home=$HOME"
echo "system=$(uname -sm)"
echo "kernel=$(uname -rv)"
echo "cmdline=$(cat /proc/cmdline)"
echo "cpu=$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo)"
echo "cpus=$(nproc)"
echo "governor=$(cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor 2>/dev/null)"
echo "path_fio=$(command -v fio)"
[ -e /sys/kernel/hitchhike/stats ] && echo series=1
[ -e /proc/sys/fs/hitchhike_auto ] && echo auto_merge=1
[ -x "$1/bin/fio" ] && [ -x "$1/bin/reads" ] && echo tools=1
exit 0
