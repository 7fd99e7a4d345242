#!/bin/sh
# Prints "open MODE MAJOR MINOR DEVICE INODE PATH" for each device node that a process
# has open or mapped, and likewise for files with the inode number $1. Then prints
# "busy PATH" for each further argument that the kernel has given to one owner, which
# covers mounts in other namespaces and other drivers.
inode=$1
shift
# Processes end meanwhile, so errors say nothing. Our own input shows that it worked.
find -L /proc/[0-9]*/fd /proc/[0-9]*/map_files /proc/self/fd -mindepth 1 -maxdepth 1 \
	\( -type b -o -type c -o -inum "$inode" \) -exec stat -Lc 'open %f %t %T %d %i %n' {} + \
	</dev/null 2>/dev/null

# No standard tool opens a file with O_EXCL and without O_CREAT.
if command -v perl >/dev/null; then
	perl -e 'for (@ARGV) { sysopen(F, $_, 0200) or $! != 16 or print "busy $_\n"; close F }' "$@"
elif command -v python3 >/dev/null; then
	for path; do
		python3 -c 'import os, sys; os.open(sys.argv[1], os.O_EXCL)' "$path" 2>/dev/null ||
			echo "busy $path"
	done
else
	echo "that takes perl or python3" >&2
	exit 3
fi
