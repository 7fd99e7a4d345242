#!/bin/sh
# Prints name=value lines on what the block device at $1, in sysfs, is made of.
attribute() {
	[ -r "$2" ] && read -r value <"$2" && echo "$1=$value"
}

cd "$1" || exit
[ ! -e partition ] || cd -P .. || exit
attribute metadata_bytes metadata_bytes
attribute zoned queue/zoned
attribute raid md/level
if [ -d dm ]; then
	# Without root or dmsetup the targets stay unknown.
	read -r name <dm/name
	echo "targets=$(dmsetup status -- "$name" 2>/dev/null | cut -d ' ' -f 3 | tr '\n' ' ')"
fi
printf lower=
for lower in slaves/*; do
	[ ! -e "$lower" ] || printf '/dev/%s ' "${lower#*/}"
done
echo
# With multipath the parent is a subsystem, which lists the controllers.
printf transports=
[ ! -e nsid ] || cat device/transport device/nvme*/transport 2>/dev/null | tr '\n' ' '
echo
