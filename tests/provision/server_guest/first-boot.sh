#!/bin/sh
# Process 1 of the server's first boot. GRUB can only be installed on a disk.
set -e
[ $$ = 1 ]
export PATH=/usr/sbin:/usr/bin

mv /srv/mirror/sources.list /etc/apt/sources.list
rm /usr/sbin/first-boot
if [ -d /usr/lib/grub/x86_64-efi ]; then
	# /boot is a mirror, as on many rented servers.
	modprobe -a raid1 vfat nls_cp437 nls_ascii
	MDADM_NO_UDEV=1 mdadm --create /dev/md0 --run --assume-clean --level=1 --raid-devices=2 /dev/vda3 /dev/vda4
	mke2fs -q -t ext4 -L boot -d /boot /dev/md0
	find /boot -mindepth 1 -delete
	mount /dev/md0 /boot
	mkfs.vfat -n ESP /dev/vda2
	mount --mkdir /dev/vda2 /boot/efi
	# On a busy machine, udev may take longer to assemble it than systemd would wait.
	printf '%s x-systemd.device-timeout=0 0 0\n' 'LABEL=boot /boot ext4' 'LABEL=ESP /boot/efi vfat' >>/etc/fstab
	grub-install --target=x86_64-efi --removable --no-nvram
else
	grub-install --target=i386-pc /dev/vda
fi
update-grub
umount -R /boot 2>/dev/null && mdadm --stop /dev/md0
sync
mount -o remount,ro / || true
echo "GRUB is installed"
echo b >/proc/sysrq-trigger
