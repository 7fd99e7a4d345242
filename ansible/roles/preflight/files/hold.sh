#!/bin/sh
# usage: hold.sh SECONDS OWNER
# Keeps others off this host while it reboots, which ends its locks. The hold runs out by
# itself, since its owner may never come back. idle.sh and hosts/scripts/facts.sh read it.
set -eu
root=${HITCHHIKE_ROOT:-} # For tests.
umask 022
mkdir -p "$root/var/lib/hitchhike"
printf '%s %s\n' "$(($(date +%s) + $1))" "$2" >"$root/var/lib/hitchhike/held"
sync
