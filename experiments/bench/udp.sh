#!/bin/sh
# udp.sh UDP-BLOCKS sockets|xdp TARGET [OPTION]...: the block server and its client, at the two
# ends of a veth pair. Both are in network namespaces that end with this script.
set -eu

if [ -z "${UDP_SH_INSIDE:-}" ]; then
	UDP_SH_INSIDE=1 exec unshare --net sh "$0" "$@"
fi
program=$1 transport=$2 target=$3
shift 3

folder=$(mktemp -d)
mkfifo "$folder/ready"
# shellcheck disable=SC2016 # The inner shell expands them.
unshare --net sh -ec '
	ip link add server type veth peer name client netns "$PPID"
	ip address add 192.0.2.1/24 dev server
	ip link set server up
	[ "$1" = sockets ] || interface=--interface=server
	exec "$0" serve --transport="$1" --address=192.0.2.1 ${interface:-} "$2"
' "$program" "$transport" "$target" >"$folder/ready" &
server=$!
trap 'kill "$server"; rm -r "$folder"' EXIT

read -r said <"$folder/ready"
echo "$said" >&2
ip address add 192.0.2.2/24 dev client
ip link set client up
"$program" ask --address=192.0.2.1 "$@"
