#!/bin/sh
# Prints name=value lines about every block device that has a size, each device
# after a "block=NAME" line. Then, after "loops", which file each loop device has.
attribute() {
	[ -r "$2" ] && read -r value <"$2" && printf '%s=%s\n' "$1" "$value"
} 2>/dev/null

describe() {
	echo "block=${1##*/}"
	attribute number "$1/dev"
	attribute sectors "$1/size"
}

loops=
for disk in /sys/block/*; do
	{ read -r value <"$disk/size"; } 2>/dev/null || continue
	[ "$value" != 0 ] || continue
	# A hidden disk is one path of a multipath namespace, and cannot be opened.
	[ -r "$disk/hidden" ] && read -r value <"$disk/hidden" && [ "$value" = 1 ] && continue
	describe "$disk"
	attribute serial "$disk/device/serial" || attribute serial "$disk/serial"
	attribute wwid "$disk/wwid" || attribute wwid "$disk/device/wwid"
	attribute mapper "$disk/dm/uuid"
	attribute level "$disk/md/level"
	for slave in "$disk"/slaves/*; do
		[ -e "$slave" ] && echo "slave=${slave##*/}"
	done
	for file in "$disk"/device/ng*n"${disk##*n}"/dev "$disk"/device/scsi_generic/*/dev \
		"$disk"/device/bsg/*/dev; do
		attribute character "$file"
	done
	for controller in "$disk/device" "$disk"/device/nvme*; do
		[ -e "$controller/transport" ] && attribute character "$controller/dev"
	done
	if attribute file "$disk/loop/backing_file"; then
		loops=1
		[ -b "$value" ] && stat -Lc 'backing=%t %T' "$value"
		attribute offset "$disk/loop/offset"
	fi
	for file in "$disk"/*/partition; do
		[ -e "$file" ] || continue
		describe "${file%/*}"
		echo "parent=${disk##*/}"
		attribute start "${file%/*}/start"
	done
done
echo loops
# A file's name says too little: it may have others, or be of another mount namespace.
[ -z "$loops" ] || losetup --list --noheadings --output MAJ:MIN,BACK-MAJ:MIN,BACK-INO 2>/dev/null
exit 0
