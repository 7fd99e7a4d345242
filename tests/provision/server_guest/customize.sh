#!/bin/sh
# Makes a Debian root, $1, look like a server that someone has just installed.
# $2 is where its keys are, inside the root.
set -eu
root=$1 keys=$2

echo server >"$root/etc/hostname"
echo '127.0.0.1 localhost server' >"$root/etc/hosts"
echo 'LABEL=root / ext4 defaults 0 0' >"$root/etc/fstab"
# By name, as installers do.
cat >"$root/etc/systemd/network/wired.network" <<-END
	[Match]
	Name=en*
	[Network]
	Address=10.0.2.15/24
	Gateway=10.0.2.2
	LinkLocalAddressing=no
END
chroot "$root" systemctl enable systemd-networkd.service
# Each process costs a good part of a second under emulation.
chroot "$root" systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
	e2scrub_all.timer e2scrub_reap.service fstrim.timer lvm2-monitor.service \
	getty-static.service getty@tty1.service serial-getty@ttyS0.service \
	systemd-networkd-wait-online.service systemd-network-generator.service systemd-pstore.service \
	dev-hugepages.mount dev-mqueue.mount sys-kernel-debug.mount sys-kernel-config.mount \
	sys-fs-fuse-connections.mount modprobe@.service systemd-binfmt.service \
	proc-sys-fs-binfmt_misc.automount systemd-update-utmp.service systemd-sysusers.service \
	systemd-update-utmp-runlevel.service systemd-firstboot.service blk-availability.service \
	mdadm-shutdown.service systemd-tmpfiles-clean.timer systemd-random-seed.service
rm "$root"/etc/grub.d/05_* "$root"/etc/grub.d/[23]0_*
(cd "$root/lib/systemd/system-generators" && find . ! -type d ! -name '*fstab*' -delete)
sed -i 's/^update_initramfs=.*/update_initramfs=no/' "$root/etc/initramfs-tools/update-initramfs.conf"

# The last four are as on the lab VM.
cat >"$root/etc/default/grub" <<-END
	GRUB_DEFAULT=0
	GRUB_TIMEOUT=0
	GRUB_TERMINAL=serial
	GRUB_SERIAL_COMMAND=serial
	GRUB_CMDLINE_LINUX="console=ttyS0 quiet tsc=reliable no_timer_check nr_cpus=1 hitchhike_lab=1"
END

chroot "$root" useradd --create-home --user-group --shell /bin/sh tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/tester"
rm "$root"/etc/ssh/ssh_host_*
install -m 600 "$root$keys/host_key" "$root/etc/ssh/host_key"
install -m 644 "$root$keys/client_key.pub" "$root/etc/ssh/authorized_keys"
cat >"$root/etc/ssh/sshd_config.d/server.conf" <<-END
	HostKey /etc/ssh/host_key
	AuthorizedKeysFile /etc/ssh/authorized_keys
	AuthenticationMethods publickey
	KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org
END
rm "$root$keys/host_key" "$root$keys/client_key.pub"

# The guest reaches no mirror. This one has a package for provisioning to install, and a server to
# put under the bridge.
mkdir "$root/srv/mirror"
chroot "$root" sh -c \
	'cd /srv/mirror && apt-get -o APT::Sandbox::User= download xfsprogs nginx nginx-common'
chroot "$root" dpkg --purge xfsprogs
(cd "$root/srv/mirror" && dpkg-scanpackages . >Packages)
echo 'deb [trusted=yes] file:/srv/mirror ./' >"$root/srv/mirror/sources.list"
