#!/bin/sh
# Turns a root's tarball, $1, into a partitioned disk, $2, and leaves its kernel and
# initramfs beside that. Run it under fakeroot.
set -eu
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

tar -xpf "$1" -C "$root" --numeric-owner --exclude='./dev/*'
cp "$root"/boot/vmlinuz-* "$(dirname "$2")/vmlinuz"
cp "$root"/boot/initrd.img-* "$(dirname "$2")/initrd"
truncate -s 4097M "$2"
echo 'start=2048, type=83, bootable' | sfdisk --quiet "$2"
mke2fs -q -t ext4 -L root -E offset=1048576 -d "$root" "$2" 4096M
