#!/bin/sh
# Keeps the folder $2, where a user's program is built, apart from the copies that runs work in.
#
#   unpack BUILT       makes it anew, of the archive on stdin
#   update BUILT       puts the archive's files in it, as newer than all that was built
#   dependencies BUILT prints the paths in the build's dependency files
#   seal BUILT         notes what the build left, and keeps stdin with that
#   sealed BUILT       prints what was kept, if that is still what the folder holds
#   copy BUILT NAME    makes the work folder of that name, unless it exists, and prints its path
#   tidy BUILT WORK    removes a work folder in which nothing has changed; else prints "kept"
set -eu
built=$2

summary() {
	find "$1" -type d -printf '%P\n' -o -printf '%P %s %T@\n' | LC_ALL=C sort | cksum
}

case $1 in
unpack)
	rm -rf "$built.sealed" "$built"
	mkdir -p "$built"
	tar -xC "$built"
	;;
update)
	rm -f "$built.sealed"
	tar -xmC "$built"
	;;
dependencies)
	find "$built" \( -name '*.d' -o -name '*.Po' -o -name '*depend.make' -o -name .ninja_deps \) \
		-type f -exec cat {} + | LC_ALL=C tr -c '[:graph:]' '\n' | LC_ALL=C sort -u
	;;
seal)
	cat >"$built.contents"
	sync -f "$built"
	summary "$built" >"$built.sealed"
	;;
sealed)
	[ "$(summary "$built")" = "$(cat "$built.sealed")" ]
	cat "$built.contents"
	;;
copy)
	work=${XDG_STATE_HOME:-${HOME:-/root}/.local/state}/hitchhike/$3
	if [ ! -d "$work" ]; then
		rm -rf "$work.partial"
		mkdir -p "${work%/*}"
		cp -a --reflink=auto "$built" "$work.partial"
		sync -f "$work.partial"
		mv "$work.partial" "$work"
	fi
	echo "$work"
	;;
tidy)
	if [ "$(summary "$3")" = "$(cat "$built.sealed")" ]; then
		chmod -R u+w "$3"
		rm -rf --one-file-system "$3"
	else
		echo kept
	fi
	;;
esac
