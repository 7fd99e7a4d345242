#!/bin/sh
# Turns a root's tarball, $1, into a partitioned disk, $2, and leaves its kernel and
# initramfs beside that. Run it under fakeroot.
set -eu
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

tar -xpf "$1" -C "$root" --numeric-owner --exclude='./dev/*'
cp "$root"/boot/vmlinuz-* "$(dirname "$2")/vmlinuz"
cp "$root"/boot/initrd.img-* "$(dirname "$2")/initrd"
truncate -s 4800M "$2"
if [ -d "$root/usr/lib/grub/x86_64-efi" ]; then
	printf 'label: gpt\n2048,4096M,L\n,64M,U\n,300M,R\n,300M,R\n'
else
	echo 'start=2048, size=4096M, type=83, bootable'
fi | sfdisk --quiet "$2"
mke2fs -q -t ext4 -L root -E offset=1048576 -d "$root" "$2" 4096M
