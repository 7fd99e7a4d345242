# shellcheck shell=sh
# Ubuntu's perf is a wrapper that refuses any kernel but Ubuntu's. The programs behind it do not.
perf_find() {
	for perf_program in perf /usr/lib/linux-tools/*/perf; do
		"$perf_program" version >/dev/null 2>&1 && return
	done
}

perf_say_missing() {
	echo "perf is not installed"
	echo "Install linux-perf (Debian) or linux-tools-generic (Ubuntu)."
}

perf_has_counters() {
	grep -qs . /sys/bus/event_source/devices/*/events/cpu?cycles
}

# The rest take a name for one perf's files, and the descriptors of its orders and its answers.
# This starts it, switched off, with the arguments that follow those.
perf_begin() {
	mkfifo "$1.orders" "$1.answers" "$1.life"
	# Open both ways, so that nobody blocks for want of the other end.
	eval "exec $2<>$1.orders $3<>$1.answers"
	(
		name=$1 orders=$2 answers=$3
		shift 3
		LC_ALL=C "$perf_program" "$@" --delay=-1 --control="fd:$orders,$answers" -- cat "$name.life"
		status=$?
		echo gone >&"$answers"
		exit $status
	) >"$1.out" 2>&1 &
	echo $! >"$1.job"
}

perf_tell() {
	[ -e "$1.job" ] && [ ! -e "$1.gone" ] || return 0
	echo "$4" >&"$2" && read -r perf_answer <&"$3"
	[ "$perf_answer" != gone ] || : >"$1.gone"
}

# Succeeds if it ran until now, and ended well.
perf_end() {
	read -r perf_job <"$1.job"
	[ -e "$1.gone" ] || timeout 5 sh -c ": >$1.life"
	wait "$perf_job" && [ ! -e "$1.gone" ]
}
