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

# Prints the type of the IOMMU group of the PCI device that $1, in sysfs, is under.
iommu_type() {
	cd -P "$1" || return
	while [ ! -e "$PWD/config" ] || [ ! -e "$PWD/vendor" ]; do
		[ "$PWD" != / ] || return
		cd ..
	done
	attribute iommu_group/type
	echo "iommu_type=${value:-none}"
}

# Fails if the link $1, or one that it leads through, is udev's name for a drive with
# several namespaces. udev gives that name to whichever of them it saw last.
check_links() {
	attribute "$disk/nsid" || return 0
	nsid=$value
	attribute "$disk/device/serial" || return 0
	serial=$value several=
	for other in /sys/block/*; do
		attribute "$other/nsid" || continue
		[ "$value" != "$nsid" ] || continue
		attribute "$other/device/serial" && [ "$value" = "$serial" ] && several=1
	done
	link=$1
	while [ -n "$several" ] && [ -L "$link" ]; do
		name=${link##*/}
		case ${name%-part[0-9]*} in
		nvme-eui.* | nvme-uuid.* | nvme-nvme.*) ;;
		nvme-*"${serial##*[!A-Za-z0-9_.-]}_$nsid") ;;
		nvme-*) fail "$name may mean any of the drive's namespaces" ;;
		esac
		next=$(readlink "$link")
		case $next in
		/*) link=$next ;;
		*) link=${link%/*}/$next ;;
		esac
	done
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
		[ -z "$path" ] || fail "several drives or namespaces have the serial number $1"
		path=/dev/${disk##*/}
	done
	[ -n "$path" ] || fail "there is no drive $1"
fi
[ -b "$path" ] || fail "$1 is not a block device"

# By device number: a node's name need not be the kernel's.
number=$(stat -Lc '%t %T' "$path")
node=/sys/dev/block/$((0x${number% *})):$((0x${number#* }))

cd -P "$node" 2>/dev/null || fail "the kernel has no drive behind $1"
node=$PWD
[ -e "$node/partition" ] && disk=${node%/*} || disk=$node
if [ -L "$path" ]; then
	check_links "$path"
	path=$(readlink -f "$path")
fi
echo "path=$path"
echo "node=$node"
echo "queue=$disk/queue"
[ -r "$path" ] && echo readable=1
attribute "$node/size" && echo "sectors=$value"
attribute "$node/partition" && echo "partition=$value"
for name in queue/logical_block_size queue/scheduler queue/io_poll queue/nomerges \
	queue/wbt_lat_usec queue/nr_requests queue/rq_affinity queue/iostats queue/max_sectors_kb \
	queue/write_cache device/model device/serial device/firmware_rev ./serial ./wwid ./nsid \
	loop/backing_file; do
	attribute "$disk/$name" && echo "${name#*/}=$value"
done
for name in device/wwid dm/uuid md/uuid; do
	attribute "$disk/$name" 2>/dev/null && echo "unique=$value"
done

iommu_type "$disk"

attribute "$disk/nsid" || exit 0
nsid=$value
# With multipath the disk's parent is a subsystem, and the numbers in the names
# of its controllers and paths say nothing. Only sysfs ties them together.
queues=
for controller in "$disk/device" "$disk"/device/nvme*; do
	attribute "$controller/transport" || continue
	[ "$value" = pcie ] && attribute "$controller/address" && echo "pci=$value"
	iommu_type "$controller"
	attribute "$controller/queue_count" && echo "io_queues=$((value - 1))"
	attribute "$controller/device/local_cpulist" && echo "local_cpus=$value"
	for other in "$controller"/nvme*; do
		attribute "$other/nsid" || continue
		[ "$value" = "$nsid" ] || echo siblings=1
		if [ "$value" = "$nsid" ] && attribute "$other/hidden" && [ "$value" = 1 ]; then
			queues="$queues $(readlink -f "$other/queue")"
			attribute "$other/queue/scheduler" && echo "scheduler=$value"
			attribute "$other/queue/io_poll" && echo "io_poll=$value"
		fi
	done
done
attribute /sys/module/nvme/parameters/poll_queues && echo "poll_queues=$value"
echo "path_queues=$queues"
# The character device has the same parent and the same instance number.
for generic in "$disk"/device/ng*n"${disk##*n}"; do
	[ "$node" = "$disk" ] && [ -c "/dev/${generic##*/}" ] && echo "generic=/dev/${generic##*/}"
done
exit 0
