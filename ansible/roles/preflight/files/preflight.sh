#!/bin/sh
# usage: preflight.sh PREFIX
# Prints what provisioning must know of this host as name=value lines, and each obstacle
# as problem=NAME|CAUSE|REMEDY. It changes nothing, and needs root but not Python.
set -u
root=${HITCHHIKE_ROOT:-} # For tests.
PATH=$PATH:/usr/sbin:/sbin
state=$root/var/lib/hitchhike
running=$(uname -r)

problem() { echo "problem=$1|$2|$3"; }
have() { command -v "$1" >/dev/null; }
# shellcheck source=/dev/null
distribution=$(. "$root/etc/os-release" && echo "$ID ${VERSION_ID:-}")
echo "distribution=$distribution"
echo "root=$root"
echo "running=$running"
echo "boot_id=$(cat /proc/sys/kernel/random/boot_id)"

check_system() {
	case $distribution in
	"debian 12" | "debian 13" | "ubuntu 22.04" | "ubuntu 24.04") ;;
	*) problem distribution "$distribution is not supported" \
		"Install Debian 12 or 13, or Ubuntu 22.04 or 24.04." ;;
	esac
	[ "$(uname -m)" = x86_64 ] || problem architecture "$(uname -m) is not supported" "Use x86-64."
	[ -d "$root/run/systemd/system" ] ||
		problem systemd "systemd is not running, and the way back from a failed boot needs it" \
			"Provision a server or a virtual machine, not a container."
	python=$(python3 -V 2>&1 | sed -n 's/^Python //p')
	if [ "$(printf '3.9\n%s\n' "$python" | sort -V | head -n 1)" != 3.9 ]; then
		problem python "Ansible needs Python 3.9 or later, and this host has ${python:-none}" \
			"Install it with: sudo apt-get install python3"
	fi
	free=$(df -Pm "$root/var/lib" | awk 'NR == 2 { print $4 }')
	[ "$free" -ge 1024 ] ||
		problem space "/var/lib has $free MiB free, and installing takes 1024" "Make room there."
}

check_boot() {
	efi=$root/sys/firmware/efi/efivars
	# Four bytes of attributes come before the value.
	if [ "$(od -An -tu1 -j4 -N1 "$efi"/SecureBoot-* 2>/dev/null | tr -d ' ')" = 1 ]; then
		problem secure-boot "Secure Boot is on, and would reject an unsigned kernel" \
			"Turn it off in the firmware, or supply signed packages."
	fi
	loader=$(cat "$efi"/LoaderInfo-* 2>/dev/null | tail -c +5 | tr -d '\000')
	if [ ! -f "$root/boot/grub/grub.cfg" ] || ! have update-grub || ! have grub-editenv ||
		{ [ -n "$loader" ] && [ "${loader#GRUB}" = "$loader" ]; }; then
		problem boot-loader "this host does not boot through GRUB 2${loader:+, but $loader}" \
			"Install GRUB, or install a kernel by hand (docs/kernel.md)."
		return
	fi
	under=$(grub-probe --target=abstraction "$root/boot/grub" && grub-probe --target=fs "$root/boot/grub")
	under=$(echo "$under" | grep -Eo 'lvm|raid|diskfilter|crypto|luks|btrfs|zfs' | tail -n 1)
	if [ -n "$under" ]; then
		problem grub-environment \
			"GRUB cannot write to /boot/grub on $under, so a kernel that fails would be booted again" \
			"Put /boot on a plain partition, or have a console at hand."
	fi
}

# The modules of a device in sysfs, and of the buses above it.
modules_of() {
	path=$(readlink -f "$1")
	while [ "${path#*/sys/devices/}" != "$path" ]; do
		[ ! -e "$path/driver/module" ] || basename "$(readlink -f "$path/driver/module")"
		path=${path%/*}
	done
}

root_drivers() {
	findmnt -nro FSTYPE / | sed 's/^ext[23]$/ext4/'
	lsblk -snro KNAME,TYPE "$(findmnt -nvro SOURCE /)" 2>/dev/null | while read -r name type; do
		modules_of "$root/sys/class/block/$name"
		case $name:$type in
		nvme*) echo nvme ;; # A multipath disk is a virtual device.
		*:lvm) echo dm_mod ;;
		*:crypt) echo dm_crypt ;;
		*:raid[456]) echo raid456 ;;
		*:raid*) echo "$type" ;;
		esac
	done
}

interface_drivers() {
	modules_of "$1"
	sed -n 's/^DEVTYPE=bond$/bonding/p; s/^DEVTYPE=vlan$/8021q/p; s/^DEVTYPE=bridge$/bridge/p' "$1/uevent"
	for lower in "$1"/lower_*; do
		[ ! -e "$lower" ] || (interface_drivers "$lower")
	done
}

network_drivers() {
	names=$(
		awk '$2 == "00000000" { print $1 }' "$root/proc/net/route"
		awk '$2 == "00" && $NF != "lo" { print $NF }' "$root/proc/net/ipv6_route" 2>/dev/null
	)
	# With no default route, any interface that has a route may be the one that we came by.
	for name in ${names:-$(awk 'NR > 1 { print $1 }' "$root/proc/net/route")}; do
		interface_drivers "$root/sys/class/net/$name"
	done
}

# What can be built into a kernel but not named in its modules.builtin cannot be checked.
known() {
	modules=$(cat "$root/lib/modules/$running"/modules.builtin "$root/lib/modules/$running"/modules.dep |
		sed 's|:.*||; s|.*/||; s|\.ko.*||' | tr - _)
	grep -xF -e "$modules"
}

installed() {
	for record in "$state"/kernels/*; do
		[ -s "$record" ] || continue # A power cut may leave one empty.
		read -r release rest <"$record"
		echo "kernel=${record##*/} $release $rest"
		[ ! -e "$root/boot/vmlinuz-$release" ] || echo "release_${record##*/}=$release"
	done
	echo "provisioned=$(cat "$state/provisioned" 2>/dev/null)"
	echo "tools=$(cat "$1/.hitchhike-stamp" 2>/dev/null)"
	[ -e "$state/original" ] || return 0
	# The kernel to roll back to. Upgrades may have replaced the one that we found.
	original=$(cat "$state/original")
	if [ ! -e "$root/boot/vmlinuz-$original" ]; then
		original=$(find "$root/boot" -name 'vmlinuz-*' | sed 's|.*/vmlinuz-||' |
			grep -vxF -e "$(cut -d ' ' -f 1 "$state"/kernels/*)" | sort -V | tail -n 1)
	fi
	echo "original=$original"
}

check_system
check_boot
echo "drivers=$({ root_drivers; network_drivers; } | known | sort -u | xargs)"
echo "cores=$(lscpu --parse=SOCKET,CORE | grep '^[0-9]' | sort -u | wc -l)"
installed "$1"
for config in "$state/original-config" "$root/boot/config-$running"; do
	if [ -s "$config" ]; then
		echo "config=$(grep CONFIG_ "$config" | base64 -w 0)"
		break
	fi
done
