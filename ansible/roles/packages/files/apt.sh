#!/bin/sh
# usage: apt.sh SECONDS install|try|purge PACKAGE... [--check]
# Packages are names, or paths of .deb files. `try` installs them if it can. A fresh
# server is often busy upgrading itself, so apt's locks are waited for, up to SECONDS.
set -u
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 LC_ALL=C
patience=$1 action=$2
shift 2
deadline=$(($(date +%s) + patience))

# DPkg::Lock::Timeout would not cover the locks on the lists and the archives.
apt() {
	until said=$(apt-get -q -y -o Dpkg::Use-Pty=0 "$@" 2>&1 </dev/null); do
		echo "$said" | grep -Eq 'Could not get lock|locked by another process' || return 1
		if [ "$(date +%s)" -ge "$deadline" ]; then
			echo "error: apt was still locked after $patience s: $(echo "$said" | grep -m 1 -i lock)"
			echo "remedy: Let that program finish, or raise hitchhike_apt_seconds."
			exit 1
		fi
		sleep 2
	done
}

check=
for package; do
	shift
	[ "$package" != --check ] || { check=1; continue; }
	case $action:$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) in
	purge: | purge:not-installed | install:installed | try:installed) ;;
	*) set -- "$@" "$package" ;;
	esac
done
[ $# != 0 ] || exit 0

case $check$action:$1 in
1*) ;;
purge:*) apt purge "$@" ;;
*:/*) apt install --no-install-recommends --no-remove "$@" ;;
*)
	# One dead repository fails the update, and need not fail the rest.
	apt update
	apt install --no-install-recommends --no-remove "$@"
	;;
esac || {
	if [ "$action" = try ]; then
		echo "warning: apt cannot install $*"
		exit 0
	fi
	echo "$said" | tail -n 20
	echo "error: apt cannot $action $*: $(echo "$said" | grep -m 1 '^E: ')"
	echo "remedy: Try it on the host, with: sudo apt-get $action"
	exit 1
}
if [ "$action" = purge ]; then verb=purged; else verb=installed; fi
for package; do echo "changed: ${package##*/} is $verb"; done
