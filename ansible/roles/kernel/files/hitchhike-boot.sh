#!/bin/sh
# Trial boots: a kernel boots once, and unless someone accepts it in time, the host
# goes back to its default. Installed as /usr/local/sbin/hitchhike-boot. Needs root.
set -eu
usage() {
	cat >&2 <<-END
		usage: hitchhike-boot COMMAND
		  once RELEASE [ARGUMENTS]    reboot into an installed kernel, for one boot
		  arm RELEASE [ARGUMENTS]     the same, but leave the reboot to the caller
		  accept                      let the running trial boot go on
		  keep ARGUMENTS              accept it, and make it the default
		  status [RELEASE ARGUMENTS]  print name=value lines
		  pin [--check]               make the running kernel the one to fall back on
		  refresh [--check]           write GRUB's menu again if it lacks our settings
		  unpin [--check]             put GRUB back as it was, once our settings are gone
		ARGUMENTS are for the kernel. Without them, it gets those of the default.
	END
	exit 2
}

root=${HITCHHIKE_ROOT:-} # For tests.
PATH=$PATH:/usr/sbin:/sbin
umask 022
state=$root/var/lib/hitchhike
menu=$root/boot/grub/grub.cfg
accepted=$root/run/hitchhike-accepted
settings=/etc/default/grub.d/zz-hitchhike.cfg
snippet=/etc/grub.d/01_hitchhike
running=$(uname -r)
# Where GRUB finds the next trial, and crosses it out.
trial_block=$root/boot/grub/grubenv
esp_folder=$root/boot/efi/EFI/hitchhike
esp=$(cat "$state/esp" 2>/dev/null || true)
[ -z "$esp" ] || trial_block=$esp_folder/grubenv

die() {
	printf 'error: %s\nremedy: %s\n' "$1" "$2" >&2
	exit 1
}

editenv() { grub-editenv "$root/boot/grub/grubenv" "$@"; }
saved() { sed -n "s/^$1=//p" "$root/boot/grub/grubenv" 2>/dev/null || true; }
disarm() { [ ! -e "$trial_block" ] || grub-editenv "$trial_block" unset next_entry hitchhike_next; }
parameter() { tr ' ' '\n' <"$root/proc/cmdline" | sed -n "s/^hitchhike\\.$1=//p"; }
pending() { [ -n "$(parameter trial)" ] && [ ! -e "$accepted" ]; }

# GRUB takes any name, and boots its first entry if that is wrong. So look it up.
entry() {
	awk -F "'" -v start="gnulinux-$1-advanced-" '
		/^submenu / { parent = $(NF - 1) ">" }
		/^}/ { parent = "" }
		/^[ \t]*menuentry / && index($(NF - 1), start) == 1 { print parent $(NF - 1); exit }
	' "$menu"
}

default_release() {
	release=$(saved saved_entry | sed -n 's/^\(.*>\)\?gnulinux-\(.*\)-advanced-.*/\2/p')
	if [ "$(entry "$release")" = "$(saved saved_entry)" ]; then echo "$release"; fi
}

# The sum shows in /proc/cmdline which of its words are ours.
sum() { [ -z "$1" ] || printf %s "$1" | cksum | cut -d ' ' -f 1; }
marked() { [ -z "$1" ] || echo "$1 hitchhike.arguments=$(sum "$1")"; }

arm() {
	next=$(entry "$1")
	if [ -z "$next" ] || [ ! -s "$root/boot/vmlinuz-$1" ]; then
		die "GRUB has no entry for the kernel $1" "Install it, or run: sudo update-grub"
	fi
	# shellcheck disable=SC2016 # These are GRUB's variables.
	if [ -z "$(default_release)" ] || ! grep -qF 'set default="${saved_entry}"' "$menu" ||
		! grep -qF '${hitchhike_arguments}' "$menu"; then
		die "GRUB's default is not pinned, so a failed boot would have no way back" \
			"Provision the host again, and let nothing override $settings."
	fi
	if [ -n "$esp" ]; then
		# Each disk of a mirror may have one, and either may be mounted.
		mounted=$(findmnt -nro UUID --types vfat --mountpoint "$root/boot/efi" | tail -n 1)
		if [ "$mounted" != "$esp" ] || ! grep -qxF "set hitchhike_esp=$esp" "$menu"; then
			die "GRUB would not find the trial on the EFI system partition" \
				"Mount /boot/efi, and provision the host again."
		fi
		mkdir -p "$esp_folder"
	fi
	seconds=$(cat "$state/trial-seconds")
	guard="hitchhike.trial=$seconds panic=10 nmi_watchdog=panic"
	# For a hang before user space, or in the shutdown that `watch` asks for.
	if grep -qsx CONFIG_SOFT_WATCHDOG=y "$root/boot/config-$1"; then
		guard="$guard softdog.soft_active_on_boot=1 softdog.nowayout=0"
		guard="$guard softdog.soft_margin=$((seconds + 60))"
	fi
	if [ $# -gt 1 ]; then arguments=$(marked "$2"); else arguments=$(saved hitchhike_arguments); fi
	echo armed >"$state/last-trial"
	grub-editenv "$trial_block" set "next_entry=$next" "hitchhike_next=$arguments $guard"
	sync
}

watch() {
	left=$(($(parameter trial) - $(cut -d . -f 1 "$root/proc/uptime")))
	[ "$left" -le 0 ] || sleep "$left"
	pending || return 0
	set +e # Whatever else is broken, reboot.
	echo expired >"$state/last-trial"
	disarm
	echo "Nobody accepted this trial boot. Going back to the default kernel."
	systemctl --no-block reboot
	sleep 120
	echo b >"$root/proc/sysrq-trigger"
}

accept() {
	pending || return 0
	touch "$accepted"
	for dog in "$root"/sys/class/watchdog/*; do
		# V stops it. If another program has it open, that program feeds it.
		if grep -qsx 'Software Watchdog' "$dog/identity"; then
			printf V >"$root/dev/${dog##*/}" || true
		fi
	done
	systemctl --no-block stop hitchhike-trial.service
	disarm
	echo accepted >"$state/last-trial"
}

keep() {
	next=$(entry "$running")
	[ -n "$next" ] || die "GRUB has no entry for the kernel $running" "Run: sudo update-grub"
	accept
	editenv set "saved_entry=$next" "hitchhike_arguments=$(marked "$1")"
	sync
}

status() {
	echo "running=$running"
	echo "default=$(default_release)"
	echo "last_trial=$(cat "$state/last-trial" 2>/dev/null)"
	if pending; then echo pending=1; fi
	if grep -qs '^next_entry=.' "$trial_block"; then echo untried=1; fi
	[ $# = 2 ] || return 0
	if [ "$running" = "$1" ] && [ "$(parameter arguments)" = "$(sum "$2")" ]; then
		echo is_running=1
	fi
	if [ "$(default_release)" = "$1" ] && [ "$(saved hitchhike_arguments)" = "$(marked "$2")" ]; then
		echo is_default=1
	fi
}

# Before any kernel is installed: the newest one becomes GRUB's first entry.
pin() {
	[ -z "$(default_release)" ] || [ ! -e "$state/original" ] || return 0
	if pending || [ -z "$(entry "$running")" ]; then
		die "the running kernel, $running, cannot serve as the one to fall back on" \
			"Boot the distribution's kernel through GRUB, and try again."
	fi
	echo "changed: $running is pinned as the default"
	[ "${1:-}" != --check ] || return 0
	mkdir -p "$state"
	[ -e "$state/original-entry" ] || saved saved_entry >"$state/original-entry"
	editenv set "saved_entry=$(entry "$running")"
	if [ ! -e "$state/original" ]; then
		cp "$root/boot/config-$running" "$state/original-config" || true
		echo "$running" >"$state/original"
	fi
	sync
}

# By the files' times, since the run that installed them may have been interrupted.
refresh() {
	newer=$(find "$root$snippet" "$root$settings" "$state/esp" -newer "$menu" 2>/dev/null || true)
	if [ -z "$newer" ] && grep -q hitchhike_next "$menu"; then return 0; fi
	echo "changed: ${menu#"$root"}"
	[ "${1:-}" != --check ] || return 0
	update-grub
	pin "$@" # The new menu may have other names for its entries.
}

unpin() {
	[ -e "$state/original" ] || return 0
	if [ "${1:-}" != --check ]; then
		[ ! -e "$root$settings" ] || die "$settings needs the pin" "Use: hitchhike provision --rollback"
		update-grub
		editenv unset next_entry hitchhike_next hitchhike_arguments saved_entry
		rm -rf "$esp_folder"
		theirs=$(cat "$state/original-entry" 2>/dev/null || true)
		[ -z "$theirs" ] || editenv set "saved_entry=$theirs"
		rm -f "$state/original" "$state/original-entry" "$state/original-config" "$state/last-trial"
	fi
	echo "changed: GRUB is as it was"
}

command=${1:-}
[ $# = 0 ] || shift
case $command:$# in
once:[12]) arm "$@"; systemctl --no-block reboot ;;
arm:[12] | accept:0 | keep:1 | status:[02] | watch:0) "$command" "$@" ;;
pin:[01] | refresh:[01] | unpin:[01]) "$command" "$@" ;;
*) usage ;;
esac
