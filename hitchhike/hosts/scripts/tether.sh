#!/bin/sh
# Runs a command until it ends or stdin closes. The controller holds stdin open,
# so a deadline, Ctrl-C or a dropped connection leaves no job on the host.
exec 3<&0
"$@" </dev/null 3<&- &
job=$!
{
	read -r _ <&3
	kill "$job"
} >/dev/null 2>&1 &
watcher=$!
wait "$job"
status=$?
kill "$watcher" 2>/dev/null
exit "$status"
