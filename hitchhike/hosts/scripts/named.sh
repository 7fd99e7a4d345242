#!/bin/sh
# Prints the device nodes that the arguments name: as paths, as patterns, or as
# names under /dev/disk/by-id. Each gives three fields that end in a zero byte: the
# argument, the node's path, and its mode and device number in hexadecimal.
set -u
IFS=
for word; do
	last=
	# A pattern must name a folder: /*/* is rather the end of "$folder"/*/*.
	case ${word%%[*?[]*} in
	*[A-Za-z0-9]*/*) pattern=$word ;;
	*) pattern= ;;
	esac
	# shellcheck disable=SC2086 # So that it is expanded.
	for path in "$word" $pattern "/dev/disk/by-id/$word"; do
		[ -b "$path" ] || [ -c "$path" ] || continue
		[ "$path" != "$last" ] || continue
		last=$path
		case $path in /*) ;; *) path=${PWD%/}/$path ;; esac
		status=$(stat -Lc '%f %t %T' "$path") || exit
		printf '%s\000' "$word" "$path" "$status"
	done
done
