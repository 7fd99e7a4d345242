#!/bin/sh
# Process 1 of the server's first boot. GRUB can only be installed on a disk.
set -e
export PATH=/usr/sbin:/usr/bin

mv /srv/mirror/sources.list /etc/apt/sources.list
rm /usr/sbin/first-boot
grub-install --target=i386-pc /dev/vda
update-grub
sync
mount -o remount,ro / || true
echo "GRUB is installed"
echo b >/proc/sysrq-trigger
