# shellcheck shell=sh
# Samples for start_up.py, in the shell of watch.sh. Only `sleep` is no builtin.

# Prints $1, the I/Os that the drives have done, and the busy ticks of all CPUs.
start_up_sample() {
	start_up_ios=0
	for start_up_drive in $start_up_drives; do
		read -r start_up_reads _ _ _ start_up_writes _ <"$start_up_drive/stat" &&
			start_up_ios=$((start_up_ios + start_up_reads + start_up_writes))
	done 2>/dev/null
	read -r _ start_up_user start_up_nice start_up_system _ </proc/stat
	echo "$1 $start_up_ios $((start_up_user + start_up_nice + start_up_system))"
}

# $1 has the drives' folders in /sys. The rest are the pauses between samples, which end once
# the I/O is under way. A window that begins a second time was opened by the program, and has no
# start-up.
start_up_begin() {
	[ -z "$start_up_job" ] || return 0
	start_up_drives=$1
	shift
	start_up_sample 0
	start_up_enough=$((start_up_ios + 32))
	start_up_follow "$@" >start-up &
	start_up_job=$!
}

start_up_follow() {
	trap 'kill $! 2>/dev/null; wait; exit' TERM
	for start_up_pause; do
		sleep "$start_up_pause" &
		wait
		start_up_sample "$start_up_pause"
		[ "$start_up_ios" -lt "$start_up_enough" ] || break
	done
}

start_up_end() {
	[ -e start-up ] || return 0
	kill "$start_up_job" 2>/dev/null
	cat start-up
	start_up_sample 0
}
