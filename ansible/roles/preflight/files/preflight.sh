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
			"Install GRUB, or see 'Installing the kernel by hand' in docs/provisioning.md."
		return
	fi
	under=$(grub-probe --target=abstraction "$root/boot/grub" && grub-probe --target=fs "$root/boot/grub")
	under=$(echo "$under" | grep -Eo 'lvm|raid|diskfilter|crypto|luks|btrfs|zfs' | tail -n 1)
	[ -n "$under" ] || return 0
	if esp=$(plain_esp); then
		echo "esp=$esp"
	else
		problem grub-environment \
			"GRUB cannot write to /boot/grub on $under, so a kernel that fails would be booted again" \
			"Put /boot, or under UEFI /boot/efi, on a plain partition, or have a console at hand."
	fi
}

# The UUID of the EFI system partition, if GRUB can write there. It too may be a mirror.
plain_esp() {
	[ -d "$root/sys/firmware/efi" ] && [ -z "$(grub-probe --target=abstraction "$root/boot/efi")" ] &&
		findmnt -nro UUID --types vfat --mountpoint "$root/boot/efi" | tail -n 1 | grep .
}

# The modules of a device in sysfs, and of the buses above it.
modules_of() {
	path=$(readlink -f "$1")
	while [ "${path#*/sys/devices/}" != "$path" ]; do
		[ ! -e "$path/driver/module" ] || basename "$(readlink -f "$path/driver/module")"
		path=${path%/*}
	done
}

root_devices() { lsblk -snro KNAME,TYPE "$(findmnt -nvro SOURCE /)" 2>/dev/null; }

root_drivers() {
	findmnt -nro FSTYPE / | sed 's/^ext[23]$/ext4/'
	root_devices | while read -r name type; do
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

# The interfaces whose routes' IPv4 destination and IPv6 prefix length match two patterns.
routed() {
	awk -v wanted="$1" 'NR > 1 && $2 ~ wanted { print $1 }' "$root/proc/net/route"
	awk -v wanted="$2" '$2 ~ wanted && $1 !~ /^f[ef]/ && $NF != "lo" { print $NF }' \
		"$root/proc/net/ipv6_route" 2>/dev/null
}

# These interfaces, and the ones that their bonds, bridges and VLANs are made of.
with_lowers() {
	for name; do
		echo "$name"
		for lower in "$root/sys/class/net/$name"/lower_*; do
			[ ! -e "$lower" ] || (with_lowers "${lower##*/lower_}")
		done
	done
}

network_drivers() {
	names=$(routed '^00000000$' '^00$')
	# With no default route, any interface that has a route may be the one that we came by.
	# shellcheck disable=SC2046,SC2086 # Names, which have no spaces.
	for name in $(with_lowers ${names:-$(routed . .)}); do
		modules_of "$root/sys/class/net/$name"
		sed -n 's/^DEVTYPE=bond$/bonding/p; s/^DEVTYPE=vlan$/8021q/p; s/^DEVTYPE=bridge$/bridge/p' \
			"$root/sys/class/net/$name/uevent"
	done
}

# The network cards in use that udev has named. It goes by what their drivers tell it, so another
# kernel may give them other names, which the network's configuration would not know.
named_cards() {
	renamed=4 ethernet=1
	# shellcheck disable=SC2046
	for name in $(with_lowers $(routed . .) | sort -u); do
		# Such a name is someone else's doing, and renaming to it would race with the kernel.
		case $name in eth[0-9]*) continue ;; esac
		card=$root/sys/class/net/$name
		[ "$(cat "$card/name_assign_type" "$card/type" 2>/dev/null | xargs)" = "$renamed $ethernet" ] || continue
		[ -e "$card/device/driver" ] || continue
		# A bond gives its members its own address.
		address=$(ip -o link show dev "$name" | sed -n 's/.* permaddr \([0-9a-f:]*\).*/\1/p')
		driver=$(udevadm info --query=property "$card" | sed -n 's/^ID_NET_DRIVER=//p')
		echo "interface=$name ${address:-$(cat "$card/address")} $driver"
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
	provisioned=$(cat "$state/provisioned" 2>/dev/null)
	echo "provisioned=$provisioned"
	sed -n 's/^CONFIG_CC_VERSION_TEXT="\(.*\)"$/compiler=\1/p' "$root/boot/config-$provisioned" 2>/dev/null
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
echo "root_devices=$(root_devices | cut -d ' ' -f 1 | xargs)"
named_cards
# As they were at first. Modules come and go, and that must not lead to another build.
echo "modules=$(cat "$state/original-modules" 2>/dev/null || cut -d ' ' -f 1 "$root/proc/modules" 2>/dev/null | sort | xargs)"
echo "cores=$(lscpu --parse=SOCKET,CORE | grep '^[0-9]' | sort -u | wc -l)"
installed "$1"
for config in "$state/original-config" "$root/boot/config-$running"; do
	if [ -s "$config" ]; then
		echo "config=$(grep CONFIG_ "$config" | base64 -w 0)"
		break
	fi
done
