# shellcheck shell=sh disable=SC2154 # drive_perf.sh sets perf_program.
# perf stat on all CPUs. It starts with its counters off, and is told when to count.

# $1 is the event that it cannot do without.
perf_obstacle() {
	if ! perf_has_counters; then
		echo "the CPU offers no performance counters, as in most virtual machines"
		echo "Use bare metal. In the lab, --count-instructions gives the cost of a read."
	elif ! perf_find; then
		perf_say_missing
	elif ! perf_said=$(LC_ALL=C "$perf_program" stat -a -x, -e "$1" -- true 2>&1) ||
		! echo "$perf_said" | grep -q '^[0-9]'; then
		echo "perf cannot count $1 here: $(echo "$perf_said" | grep . | head -n 2 | tr '\n' ' ')"
		echo "Try \`perf stat -a true\` as root on the host."
	fi
}

# The arguments say what perf stat counts, and where.
perf_arm() {
	perf_find
	perf_begin perf 6 7 stat "$@" -x,
	perf_tell perf 6 7 disable
}

perf_start() {
	perf_tell perf 6 7 enable
}

perf_stop() {
	perf_tell perf 6 7 disable
}

perf_disarm() {
	[ -e perf.job ] || return
	perf_end perf
	cat perf.out
}
