#!/bin/sh
# Settings for steady measurements, made again at each boot. Installed as
# /usr/local/sbin/hitchhike-tune. Needs root.
#
#   apply                     apply the installed settings, noting each value that they replace
#   undo                      put those values back
#   adopt SETTINGS [--check]  apply these name=value words, before the role installs them
#   retire [--check]          undo, before the role uninstalls the settings
set -eu
root=${HITCHHIKE_ROOT:-} # For tests.
file=/etc/hitchhike-tuning.conf
replaced=$root/run/hitchhike-tuning.undo
cpus=$root/sys/devices/system/cpu
check=

setting() { echo "$settings" | tr ' ' '\n' | sed -n "/=keep$/d; s/^$1=//p"; }

# A list such as "none [mq-deadline]" stands for the choice in brackets.
current() { sed 's/.*\[\(.*\)\].*/\1/' "$1" 2>/dev/null; }

# Fails if the kernel refuses the value. A setting that this host lacks is passed over.
change() {
	old=$(current "$1") || return 0
	[ -n "$2" ] && [ "$old" != "$2" ] || return 0
	if [ -z "$check" ]; then
		{ echo "$2" >"$1"; } 2>/dev/null || return 1
		[ "$(current "$1")" != "$old" ] || return 0
		echo "$1 $old" >>"$replaced"
	fi
	echo "changed: ${1#"$root"} from $old to $2"
}

insist() {
	change "$@" && return
	printf 'error: %s does not take %s\nremedy: %s\n' "${1#"$root"}" "$2" \
		"Choose another value in the inventory, or keep."
	exit 1
}

apply() {
	case $(current "$cpus/smt/control" || true) in
	on | off) insist "$cpus/smt/control" "$(setting smt)" ;;
	esac
	governor=$(setting governor)
	for path in "$cpus"/cpufreq/policy*/scaling_governor; do insist "$path" "$governor"; done
	for path in "$root"/sys/block/nvme*/queue/scheduler; do
		# A multipath disk has no scheduler of its own.
		! grep -qs '\[' "$path" || insist "$path" "$(setting scheduler)"
	done
	if [ "$(setting irqbalance)" = off ] && systemctl --quiet is-active irqbalance.service; then
		if [ -z "$check" ]; then
			systemctl --no-block stop irqbalance.service
			echo "irqbalance.service active" >>"$replaced"
		fi
		echo "changed: irqbalance is stopped"
	fi
	irq_cpus=$(setting irq_cpus)
	[ -n "$irq_cpus" ] || return 0
	for path in "$root"/proc/irq/*/smp_affinity_list; do
		# The kernel places some interrupts itself, NVMe's among them, and refuses to move them.
		# A check cannot tell those from the rest.
		[ -n "$check" ] || change "$path" "$irq_cpus" || true
	done
}

undo() {
	[ -e "$replaced" ] || return 0
	# SMT first, or the CPUs that the other values name may be offline.
	{ grep /smt/ "$replaced" | tac; grep -v /smt/ "$replaced" | tac; } | while read -r what old; do
		case $what in
		*.service) systemctl --no-block start "$what" ;;
		*) echo "$old" >"$what" ;;
		esac || echo "warning: could not put $what back to $old"
	done
	rm "$replaced"
}

adopt() {
	if [ "$settings" != "$(cat "$root$file" 2>/dev/null)" ]; then
		echo "changed: $file says $settings"
		[ -n "$check" ] || undo
	fi
	apply
}

retire() {
	[ -e "$root$file" ] || [ -e "$replaced" ] || return 0
	echo "changed: the tuning is undone"
	[ -n "$check" ] || undo
}

case ${1:-} in
apply) settings=$(cat "$root$file"); apply ;;
undo) undo ;;
adopt) settings=$2 check=${3:-}; adopt ;;
retire) check=${2:-}; retire ;;
*) echo "usage: hitchhike-tune apply|undo" >&2; exit 2 ;;
esac
