#!/bin/sh
# usage: inspect.sh DRIVERS SPARED PACKAGE...
# Refuses kernel packages that this host could not boot or has no room for. Otherwise
# prints their release, whether they are installed, those that a rollback may purge, and
# the packages of ours that are to make room. The releases in SPARED never are.
set -eu
root=${HITCHHIKE_ROOT:-} # For tests.
drivers=$1 spared=$2
shift 2

refuse() {
	printf 'error: %s\nremedy: %s\n' "$1" "$2" >&2
	exit 77 # A refusal, as provision/events.py reads it.
}

scratch=$(mktemp -d "$root/var/tmp/hitchhike-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
names=
for package; do
	dpkg-deb --extract "$package" "$scratch" ||
		refuse "${package##*/} cannot be unpacked" "Name .deb files, and leave room in /var/tmp."
	names="$names $(dpkg-deb --field "$package" Package)"
done

set -- "$scratch"/boot/vmlinuz-*
if [ $# != 1 ] || [ ! -f "$1" ]; then
	refuse "the packages do not hold exactly one kernel" "Name one linux-image package."
fi
image=$1 release=${1##*/vmlinuz-}

# The names that we give stand for the build's inputs.
built_by_us() { grep -E -- '-(hitchhike|stock)-[0-9a-f]{8}$' || true; }
ours=$(echo "$release" | built_by_us)
if [ -z "$ours" ] && [ -e "$root/boot/vmlinuz-$release" ] && ! cmp -s "$image" "$root/boot/vmlinuz-$release"; then
	refuse "another kernel is installed as $release, and it may be the way back" \
		"Give yours a name of its own with LOCALVERSION, or remove that one."
fi
installed=1 purge=
for name in $names; do
	status=$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null || true)
	[ "$status" = installed ] || installed=
	[ "$status" = installed ] && [ -z "$ours" ] || purge="$purge $name"
done

present=$(
	find "$scratch" -name '*.ko*' -path '*/modules/*'
	find "$scratch" -name modules.builtin -exec cat {} +
)
present=$(echo "$present" | sed 's|.*/||; s|\.ko.*||' | tr - _)
missing=
for driver in $drivers; do
	echo "$present" | grep -qxF "$driver" || missing="$missing $driver"
done
[ -z "$missing" ] ||
	refuse "$release lacks drivers that the root disk or the network uses:$missing" \
		"Enable them in its configuration. If one was only renamed, list it in hitchhike_ignore."

# The kernels that we built and that nothing boots, the oldest first.
idle_kernels() {
	# shellcheck disable=SC2012 # Their names have no spaces.
	ls -tr "$root/boot" | sed -n 's/^vmlinuz-//p' | built_by_us | while read -r old; do
		case " $spared $release $(uname -r) " in *" $old "*) continue ;; esac
		grep -qsF "gnulinux-$old-advanced" "$root/boot/grub/grubenv" || echo "$old"
	done
}

room() { df -Pk "$root$1" | awk 'NR == 2 { print $4 }'; }
size() { du -skc "$@" 2>/dev/null | tail -n 1 | cut -f 1; }
need() {
	[ "$2" -ge "$3" ] ||
		refuse "$1 has $(($2 / 1024)) MiB free, and $release needs $(($3 / 1024))" \
			"Purge kernels that you no longer need: dpkg --list 'linux-image-*'"
}
evict=
if [ -z "$installed" ]; then
	# Its initramfs is not made yet. The largest one so far is a guide.
	initramfs=$(du -k "$root"/boot/initrd.img-* 2>/dev/null | sort -n | tail -n 1 | cut -f 1)
	boot_needs=$(($(size "$scratch/boot") + ${initramfs:-65536} * 3 / 2))
	modules_need=$(size "$scratch")
	boot_room=$(room /boot) modules_room=$(room /lib/modules)
	for old in $(idle_kernels); do
		# Twice as much, so that the distribution's next kernel fits too.
		[ "$boot_room" -lt $((2 * boot_needs)) ] || [ "$modules_room" -lt $((2 * modules_need)) ] || break
		evict="$evict linux-image-$old"
		boot_room=$((boot_room + $(size "$root"/boot/*-"$old")))
		modules_room=$((modules_room + $(size "$root/lib/modules/$old")))
	done
	need /boot "$boot_room" "$boot_needs"
	need /lib/modules "$modules_room" "$modules_need"
fi

echo "release=$release"
echo "installed=$installed"
echo "purge=${purge# }"
echo "evict=${evict# }"
