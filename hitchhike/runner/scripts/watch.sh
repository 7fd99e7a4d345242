#!/bin/sh
# Runs a trial with collectors beside it, and prints what they said after the mark.
#
#   watch.sh MARK OPENS CALLS ARM START STOP DISARM COMMAND...
#
# OPENS is the seconds after which the measured window opens; "told" if the command
# says when (apps/common/window.h); or "relayed" if it is relay.py. CALLS lists the
# calls of libhitchhike that may set an edge: open, close, both or neither. The next
# four are lines of shell.
mark=$1 opens=$2 calls=$3 arm=$4 start=$5 stop=$6 disarm=$7
shift 7
# A program that has changed its user still reaches the FIFOs, by a name that only it knows.
scratch=$(mktemp -d) && door=$(mktemp -d "$scratch/XXXXXXXXXXXX") &&
	mkfifo -m 666 "$door/events" "$door/replies" || exit 125
mkdir -m 700 "$scratch/own" && chmod 711 "$scratch" "$door" && cd "$scratch/own" || exit 125
exec 3>&1 4<>"$door/events" 5>&2

# shellcheck disable=SC2317 # The traps call it.
finish() {
	trap '' TERM
	eval "$disarm"
	kill -TERM 0
	printf '%s\n' "$mark" >&3
	cat "$scratch/own/log" >&3
	rm -rf "$scratch"
}

# Heads what the collector $1 prints in the phase $2.
section() {
	read -r now _ </proc/uptime
	echo "$mark $1 $2 $now"
}

begin() {
	exec >"$scratch/own/log" 2>&1
	mkdir "$scratch/own/$1" && cd "$scratch/own/$1" || exit 125
	eval "$arm"
	# The samples go ahead of the workload. On one CPU it then stands still for them,
	# so that they have its very window. Only root may ask.
	chrt -f -p 1 $$ >/dev/null 2>&1 && ordinary='chrt -o 0'
}

open_window() {
	eval "$start"
	section all start
	window=open
}

close_window() {
	section all stop
	eval "$stop"
	window=closed
}

# Shows the edge $1 in the command's own output.
show() {
	printf '<%s %s>' "$mark" "$1" >&3
	printf '<%s %s>' "$mark" "$1" >&5
}

# Nothing said that the program would call, so the collectors began with it, and must forget that.
open_by_call() {
	calls=${calls#open}
	close_window
	[ -z "$ordinary" ] || chrt -o -p 0 $$
	eval "$disarm"
	begin again
	show open
	open_window
}

window=waiting ordinary=
trap finish EXIT
trap 'exit 143' TERM
begin work
case $opens in
told) export HITCHHIKE_WINDOW_FIFO="$door/events" ;;
relayed) export HITCHHIKE_WINDOW="$door" ;;
0) export HITCHHIKE_WINDOW="$door" && open_window ;;
*) { sleep "$opens" && echo start; } >&4 & ;;
esac
{
	$ordinary "$@" >&3 2>&5 3>&- 4>&- 5>&-
	echo "exit $?" >&4
} &
# The next best, for a cgroup with no real-time share. It is not inherited now.
[ -n "$ordinary" ] || renice -n -20 -p $$ >/dev/null 2>&1
while read -r event detail <&4; do
	case "$event $window $calls" in
	start*) open_window ;;
	"open open open"*) open_by_call ;;
	"close open "*close) close_window && show close ;;
	"stop open"* | "exit open"*) close_window ;;
	esac
	[ "$event" != exit ] || exit "$detail"
	[ "$detail" != reply ] || echo 1<>"$door/replies"
done
