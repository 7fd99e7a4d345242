#!/bin/sh
# Makes and removes volumes, with udev or without it, and unmounts. Making one prints its path.
#
#   volume.sh make-dm NAME TABLE
#   volume.sh remove-dm NAME
#   volume.sh free-md
#   volume.sh make-md NAME CHUNK_KIB DRIVE...
#   volume.sh remove-md NAME FIRST_DRIVE_IN_SYSFS
#   volume.sh unmount FOLDER
set -eu

# udev reads a device when it appears, and again whenever a writer closes it.
settle() {
	[ ! -e /run/udev/control ] || udevadm settle --timeout=30 || true
}

# Runs a command until it works, as whoever last used the device may be slow to let go.
insist() {
	for _ in $(seq 30); do
		settle
		"$@" >/dev/null 2>&1 && return
		sleep 1
	done
	"$@"
}

action=$1
shift
case $action in
make-dm)
	printf '%s\n' "$2" | dmsetup create "$1"
	settle
	echo "/dev/$(dmsetup info --columns --noheadings --options blkdevname "$1")"
	;;
remove-dm)
	if dmsetup info "$1" >/dev/null 2>&1; then
		insist dmsetup remove "$1"
	fi
	;;
free-md)
	number=127
	while [ -e "/sys/block/md$number" ]; do
		number=$((number + 1))
	done
	echo "md$number"
	;;
make-md)
	path=/dev/$1 chunk=$2
	shift 2
	# Unlike --create, --build writes no superblocks.
	mdadm --build "$path" --quiet --level=0 --chunk="$chunk" --raid-devices=$# "$@" >&2
	settle
	echo "$path"
	;;
remove-md)
	# An array of that name which is not on our drive is someone else's.
	if [ -e "$2/holders/$1" ]; then
		insist mdadm --stop --quiet "/dev/$1"
	fi
	;;
unmount)
	if mountpoint -q "$1"; then
		insist umount "$1"
	fi
	rmdir "$1"
	;;
esac
