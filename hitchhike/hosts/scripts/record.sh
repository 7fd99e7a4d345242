#!/bin/sh
# What hosts/records.py asks of a host.
#
#   record.sh write FILE TEXT
#   record.sh superblock DRIVE         prints a checksum of the drive's first block
#   record.sh seal FILE UUID DRIVE     records that checksum after the UUID
set -eu
umask 022

store() {
	mkdir -p "${1%/*}"
	printf '%s\n' "$2" >"$1.partial"
	sync "$1.partial"
	mv "$1.partial" "$1"
	sync "${1%/*}"
}

superblock() {
	dd if="$1" bs=4096 count=1 iflag=direct status=none | cksum
}

case $1 in
write) store "$2" "$3" ;;
superblock) superblock "$2" ;;
seal) store "$2" "$3 $(superblock "$4")" ;;
esac
