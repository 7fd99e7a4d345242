# shellcheck shell=sh disable=SC2154,SC2086 # drive_perf.sh sets perf_program.
# perf record on all CPUs, with call stacks. It starts with sampling off, and is told when to sample.
# In the lab QEMU counts instead, and nothing runs here.

profile_record='record --all-cpus -g --no-buildid --no-buildid-cache --no-bpf-event'

# A virtual CPU may list counters that cannot interrupt it, so try them.
profile_can_sample() {
	profile_said=$(LC_ALL=C "$perf_program" $profile_record -e "$1" -o - -- true 2>&1 >/dev/null)
}

profile_obstacle() {
	if ! perf_find; then
		perf_say_missing
	elif ! profile_can_sample cpu-clock; then
		echo "perf cannot sample here: $(echo "$profile_said" | grep . | head -n 2 | tr '\n' ' ')"
		echo "Try \`perf record -a -g true\` as root on the host."
	fi
}

# $1 is the program that marks a window for the lab's QEMU, and $2 is stacks.awk.
profile_arm() {
	profile_awk=$2
	if [ -x "$1" ]; then
		window_mark=$1
		return
	fi
	perf_find
	profile_event=cpu-clock
	perf_has_counters && profile_can_sample cycles && profile_event=cycles
	echo "event $profile_event"
	# About 8,000 samples a second in all, so that a large host can read them in good time.
	profile_rate=$((8000 / $(getconf _NPROCESSORS_ONLN) | 1))
	[ "$profile_rate" -le 997 ] || profile_rate=997
	perf_begin profile 8 9 $profile_record -e "$profile_event" -F "$profile_rate" -o profile.data
	# Not "disable", which would also stop it from noting the programs that start.
	perf_tell profile 8 9 ping
}

profile_start() {
	perf_tell profile 8 9 enable
}

profile_stop() {
	perf_tell profile 8 9 disable
}

profile_disarm() {
	# A trial that was stopped has left its window open.
	[ -z "$window_mark" ] || "$window_mark" close
	[ -e profile.job ] || return
	perf_end profile &&
		LC_ALL=C "$perf_program" script -i profile.data --no-inline \
			-F comm,period,ip,sym,dso >profile.text &&
		awk "$profile_awk" profile.text && echo whole=1
	cat profile.out
}
