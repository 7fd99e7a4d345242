# shellcheck shell=sh disable=SC2154 # find_perf.sh sets perf_program.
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
	mkfifo perf.orders perf.answers perf.life
	# Open both ways, so that nobody blocks for want of the other end.
	exec 6<>perf.orders 7<>perf.answers
	{
		LC_ALL=C "$perf_program" stat "$@" -x, --delay=-1 --control=fd:6,7 -- cat perf.life
		echo gone >&7
	} >perf.out 2>&1 &
	perf_job=$!
	perf_tell disable
}

perf_tell() {
	[ "$perf_answer" != gone ] && echo "$1" >&6 && read -r perf_answer <&7
}

perf_start() {
	perf_tell enable
}

perf_stop() {
	perf_tell disable
}

perf_disarm() {
	[ -n "$perf_job" ] || return
	[ "$perf_answer" = gone ] || timeout 5 sh -c ': >perf.life'
	wait "$perf_job"
	cat perf.out
}
