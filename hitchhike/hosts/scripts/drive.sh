#!/bin/sh
# Prints name=value lines about the drive that $1 identifies: an absolute path,
# a name under /dev/disk/by-id, or a serial number.
fail() {
	echo "$1" >&2
	exit 1
}

# Sets $value, without the padding that NVMe gives its strings.
attribute() {
	value=
	[ -r "$1" ] && read -r value <"$1"
}

case $1 in
/*) path=$1 ;;
*) path=/dev/disk/by-id/$1 ;;
esac
if [ ! -e "$path" ]; then
	path=
	for disk in /sys/block/*; do
		# A hidden disk is one path of a multipath namespace, with the same serial number.
		attribute "$disk/hidden" && [ "$value" = 1 ] && continue
		attribute "$disk/device/serial" || attribute "$disk/serial"
		[ "$value" = "$1" ] || continue
		[ -z "$path" ] || fail "several drives have the serial number $1"
		path=/dev/${disk##*/}
	done
	[ -n "$path" ] || fail "there is no drive $1"
fi
[ -b "$path" ] || fail "$1 is not a block device"

# By device number: a node's name need not be the kernel's.
number=$(stat -Lc '%t %T' "$path")
node=/sys/dev/block/$((0x${number% *})):$((0x${number#* }))
disk=$node
[ -e "$node/partition" ] && disk=$node/..

echo "path=$(readlink -f "$path")"
echo "queue=$(readlink -f "$disk/queue")"
[ -r "$path" ] && echo readable=1
attribute "$node/size" && echo "sectors=$value"
for name in queue/logical_block_size queue/scheduler queue/io_poll queue/nomerges \
	queue/wbt_lat_usec device/model device/serial device/firmware_rev; do
	attribute "$disk/$name" && echo "${name#*/}=$value"
done
exit 0
