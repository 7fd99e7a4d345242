#!/bin/sh
# Prints name=value lines about this host. $1 is the prefix of our tools.
attribute() {
	[ -r "$2" ] && read -r value <"$2" && echo "$1=$value"
}

cpus=/sys/devices/system/cpu
echo "home=$HOME"
echo "user=${USER:-$(id -un)}"
echo "connection=$SSH_CONNECTION"
read -r system </proc/sys/kernel/ostype
read -r release </proc/sys/kernel/osrelease
read -r build </proc/sys/kernel/version
{ read -r machine </proc/sys/kernel/arch; } 2>/dev/null || machine=$(uname -m)
echo "system=$system $machine"
echo "kernel=$release $build"
sed -n -e 's/^Uid:\s*[0-9]*\s*\([0-9]*\).*/uid=\1/p' -e 's/^Cpus_allowed_list:\s*/allowed_cpus=/p' \
	-e 's/^model name.*: /cpu=/p' -e 's/^MemTotal: *\([0-9]*\).*/memory_kib=\1/p' \
	-e 's/^PRETTY_NAME="*\([^"]*\).*/distribution=\1/p' \
	/proc/self/status /proc/cpuinfo /proc/meminfo /etc/os-release
attribute online_cpus $cpus/online
attribute hostname /proc/sys/kernel/hostname
attribute boot_id /proc/sys/kernel/random/boot_id
attribute version /proc/version
attribute provisioned /var/lib/hitchhike/provisioned
attribute detached /var/lib/hitchhike/detached/owner
[ -s /var/lib/hitchhike/held ] && read -r until holder </var/lib/hitchhike/held &&
	[ "$until" -gt "$(date +%s)" ] && printf 'held=%s\n' "$holder"
attribute cmdline /proc/cmdline
attribute governor $cpus/cpu0/cpufreq/scaling_governor
attribute governors $cpus/cpu0/cpufreq/scaling_available_governors
attribute smt $cpus/smt/control
printf iommu_types=
for group in /sys/kernel/iommu_groups/*; do
	[ -r "$group/type" ] && read -r value <"$group/type" && printf '%s ' "$value"
done
echo
for program in fio dmsetup mdadm; do
	printf %s "path_$program="
	command -v $program || echo
done
[ -e /sys/kernel/hitchhike/stats ] && echo series=1
[ -e /proc/sys/fs/hitchhike_auto ] && echo auto_merge=1
[ -e /proc/sys/fs/hitchhike_hold_us ] && echo holds=1
[ -e /proc/sys/fs/hitchhike_premap ] && echo premap=1
[ -d /run/systemd/system ] && echo systemd=1
attribute tools_method "$1/share/hitchhike/method"
for tool in "$1"/bin/*; do
	[ -x "$tool" ] && echo "tool_${tool##*/}=$tool"
done
for library in "$1"/lib/*.so; do
	[ -f "$library" ] && echo "tool_lib/${library##*/}=$library"
done
for folder in "$HITCHHIKE_LOCK_DIR" /run/lock /tmp; do
	[ -w "$folder" ] && echo "locks=$folder" && break
done
exit 0
