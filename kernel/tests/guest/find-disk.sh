#!/bin/busybox sh
# shellcheck shell=dash
# find-disk NAME: link /disks/NAME/node and /disks/NAME/sys to a disk, or fail if it
# is not there yet. The kernel's own names follow the order of probing, which varies.
#
#   SERIAL-NSID            a namespace, its multipath head, or a virtio drive
#   SERIAL-NSIDcCNTLID     one path of a multipath head
#   NAME                   a dm device, or the array md_NAME
#   any of these, and pN   a partition

# Sets $name from a whole disk's folder.
identify() {
	name=
	if [ -e "$1/nsid" ]; then
		read -r serial <"$1/device/serial" && read -r nsid <"$1/nsid" || return
		name=$serial-$nsid
		read -r hidden <"$1/hidden"
		[ "$hidden" = 0 ] || { read -r id <"$1/device/cntlid" && name=${name}c$id; }
	elif [ -e "$1/serial" ]; then
		read -r serial <"$1/serial"
		name=$serial-1
	elif [ -e "$1/dm/name" ]; then
		read -r name <"$1/dm/name"
	elif [ -e "$1/md" ]; then
		name=${1##*/md_}
	fi
}

link() {
	mkdir -p "/disks/$name" &&
		ln -sfn "$1" "/disks/$name/sys" &&
		ln -sfn "/dev/${1##*/}" "/disks/$name/node"
}

for disk in /sys/block/*; do
	identify "$disk" 2>/dev/null
	if [ "$name" = "$1" ]; then
		# The node appears before the queue's files do, and the bdi link after them.
		# A path has neither node nor link.
		[ -e "$disk/bdi" ] || [ ! -e "$disk/dev" ] || exit
		# With one hardware queue the default is mq-deadline, which would test the fallback.
		[ ! -e "$disk/mq" ] || echo none >"$disk/queue/scheduler" || exit
		[ -e "$disk/bdi" ] || [ -e "$disk/mq" ] || exit
		link "$disk"
		exit
	elif [ "$name" = "${1%p[0-9]}" ]; then
		name=$1
		for partition in "$disk"/*"${1##*p}"/partition; do
			partition=${partition%/*}
			[ -b "/dev/${partition##*/}" ] && link "$partition"
			exit
		done
	fi
done
exit 1
