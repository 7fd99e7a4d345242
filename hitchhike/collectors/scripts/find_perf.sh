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
