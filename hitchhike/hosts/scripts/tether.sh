#!/bin/sh
# On the controller: becomes the command after $1, if there is one. When our
# input ends, as it does however the controller dies, we end our process group
# and the connections with a control socket in the folder $1, and remove that.
folder=$1
shift
exec 3<&0
{
	read -r _ <&3
	trap '' TERM
	kill 0
	# One that has gone into the background is in a group of its own.
	for socket in "$folder"/*; do
		[ -S "$socket" ] && ssh -F /dev/null -S "$socket" -O exit host
	done
	rm -rf "$folder"
} 2>/dev/null &
[ $# = 0 ] || exec "$@" </dev/null >/dev/null 3<&-
wait
