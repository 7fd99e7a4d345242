#!/bin/sh
# Installs those of the project's Debian packages that are missing.
set -eu

cd "$(dirname "$0")/.."
lists="hitchhike/builds/packages.txt apps/*/packages.txt"
if ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian or Ubuntu. Install the equivalents of $lists yourself." >&2
	exit 0
fi

set --
# shellcheck disable=SC2013,SC2086 # Names and patterns, which have no spaces.
for package in $(awk '!/^#/ && !seen[$1]++ { print $1 }' $lists); do
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
		set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

sudo=
if [ "$(id -u)" != 0 ]; then
	sudo=sudo
	if ! command -v sudo >/dev/null || ! { sudo -n true 2>/dev/null || sudo -v; }; then
		echo "Error: system packages are missing. As root, run: apt-get install $*" >&2
		exit 2
	fi
fi
echo "Installing $*" >&2
# One unreachable third-party repository must not stop us: the install says if it mattered.
$sudo apt-get -q update >&2 || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300 \
	--no-install-recommends install "$@" >&2
