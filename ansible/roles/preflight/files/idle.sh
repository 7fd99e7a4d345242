#!/bin/sh
# usage: idle.sh OWNER
# Fails if a run, attached or detached, holds this host. It changes nothing.
root=${HITCHHIKE_ROOT:-} # For tests.

refuse() {
	echo "error: another run is using this host: $1"
	echo "remedy: $2"
	exit 77 # A refusal, as provision/events.py reads it.
}

# Between its boots, a detached run has only this.
owner=$root/var/lib/hitchhike/detached/owner
[ ! -s "$owner" ] || refuse "$(cat "$owner")" "Wait for it, or end it with: hitchhike cancel DIR"

held=$root/var/lib/hitchhike/held
if [ -s "$held" ] && read -r until holder <"$held" && [ "$until" -gt "$(date +%s)" ]; then
	[ "$holder" = "$1" ] || refuse "$holder" "Wait for it. If it was stopped, remove ${held#"$root"} on the host."
fi

for folder in ${HITCHHIKE_LOCK_DIR:+"$HITCHHIKE_LOCK_DIR"} "$root/run/lock" "$root/tmp"; do
	for lock in "$folder/hitchhike.lock" "$folder/hitchhike-sudo.lock"; do
		if [ -f "$lock" ] && ! flock --shared --nonblock 9 9<"$lock"; then
			refuse "$(cut -d ' ' -f 2- "$lock")" "Wait for it, or stop it."
		fi
	done
done
