#!/bin/sh
# Runs a command that reads for a long time. Once its ring has had 1,000 completions and it has $1
# of the kernel's workers or more, prints its threads' names and its ring's tables, and ends it.
workers=$1
shift
"$@" >/dev/null &
until grep -Eqs 'CqTail:.[0-9]{4}' /proc/$!/fdinfo/* &&
	names=$(cat /proc/$!/task/*/comm) &&
	[ "$(echo "$names" | grep -c '^iou-wrk')" -ge "$workers" ]; do
	kill -0 $! || exit
	sleep 0.05
done
echo "$names"
grep -h '^User' /proc/$!/fdinfo/*
kill $!
wait
