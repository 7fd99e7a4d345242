#!/bin/sh
# Takes pairs of a device number and its path. Prints "use NUMBER TEXT" for all that
# the host does with any drive, and of those devices "holds NUMBER TYPE,UUID,LABEL" for
# each signature, or "hidden NUMBER" if the path is not theirs.
# It only reads. It fails if it cannot tell, and then nothing may be written.
set -u

number_of() {
	[ -b "$1" ] && hex=$(stat -Lc '%t %T' "$1") && echo "$((0x${hex% *})):$((0x${hex#* }))"
}

use() {
	[ -b "$1" ] && printf 'use %s %s\n' "$(number_of "$1")" "$2"
}

# Prints how many drives the file system of type $2 on $1 has, from its superblock.
drives_of() {
	case $2 in
	btrfs) od -An -tu8 -j 65672 -N 8 "$1" ;;
	bcachefs) od -An -tu1 -j 4219 -N 1 "$1" ;;
	*) echo 1 ;;
	esac
}

while read -r _ _ number _ place rest; do
	rest=${rest#*- * }
	case $number in
	0:*) use "${rest%% *}" "is mounted on $place" ;; # btrfs has numbers of its own.
	*) printf 'use %s is mounted on %s\n' "$number" "$place" ;;
	esac
done </proc/self/mountinfo
[ -r /proc/swaps ] && while read -r name _; do
	use "$name" "is swap"
done </proc/swaps
# The next boot would wait for these, mounted or not.
findmnt --fstab --evaluate -rno SOURCE,TARGET 2>/dev/null | while read -r name place; do
	use "$name" "is in /etc/fstab for $place"
done
# The kernel's NVMe and SCSI targets, which need not claim what they export.
for file in /sys/kernel/config/nvmet/subsystems/*/namespaces/*/device_path \
	/sys/kernel/config/target/core/*/*/udev_path; do
	[ -r "$file" ] && read -r name <"$file" && use "$name" "is exported by ${file%/*}"
done

while [ $# -gt 0 ]; do
	number=$1 path=$2
	shift 2
	for holder in "/sys/dev/block/$number"/holders/*; do
		[ -e "$holder" ] && echo "use $number is part of ${holder##*/}"
	done
	# A node may be missing, or be another's, where /dev is not the kernel's own.
	if [ "$(number_of "$path")" != "$number" ]; then
		echo "hidden $number"
		continue
	fi
	[ -r "$path" ] || {
		echo "cannot read $path" >&2
		exit 3
	}
	found=$(wipefs --no-act --noheadings --parsable --output TYPE,UUID,LABEL "$path") || exit 3
	[ -n "$found" ] || continue
	printf '%s\n' "$found" | while read -r line; do
		printf 'holds %s %s\n' "$number" "$line"
		count=$(drives_of "$path" "${line%%,*}") || exit 3
		[ $((count)) -le 1 ] || echo "use $number is one of $((count)) drives of a ${line%%,*}"
	done || exit 3
done
exit 0
