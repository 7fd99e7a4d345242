#!/bin/sh
# Prints the line of mountinfo for the mount that the file or folder $1 is on, and then
# the numbers of that file system's block devices. A path cannot tell which of several
# mounts hides the others, but an open file can.
exec 3<"$1"
id=$(sed -n 's/^mnt_id:\s*//p' /proc/self/fdinfo/3)
line=$(grep -a "^$id " /proc/self/mountinfo) || exit
printf '%s\n' "$line"
set -f
# shellcheck disable=SC2086 # Its fields have no blanks in them.
set -- $line
number=$3
# shellcheck disable=SC2086
set -- ${line#* - }
set +f
if [ "${number%:*}" != 0 ]; then
	echo "$number"
elif [ -b "$2" ]; then
	# btrfs has a number of its own, and names only one of its devices.
	number=$(stat -Lc '%t %T' "$2")
	number=$((0x${number% *})):$((0x${number#* }))
	for members in /sys/fs/btrfs/*/devices; do
		grep -qsx "$number" "$members"/*/dev && exec cat "$members"/*/dev
	done
	echo "$number"
fi
