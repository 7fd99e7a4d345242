#!/bin/sh
# The functions of the shell that serves a controller, which sends it one call a
# line. However its input ends, by a clean close, a killed controller or a
# dropped connection, it stops the running job and then runs $undo.
PATH=$PATH:/usr/sbin:/sbin
job=
grace=
undo=

# Ends the answer to a call, on both streams. $1 is its mark, $2 its exit code.
answer() {
	printf '%s %d\n' "$1" "$2"
	printf '%s\n' "$1" >&2
}

# Runs a line in this very shell, so that builtins cost no process.
here() {
	eval "$2" </dev/null
	answer "$1" $?
}

# Runs a command in the folder $2, in the background, and so goes on listening.
run() {
	(
		trap - HUP TERM PIPE
		mark=$1
		cd "$2" && shift 2 && "$@" </dev/null 9<&-
		answer "$mark" $?
	) &
	job=$!
}

# As `run`, for a command that undoes something. If the input ends, it still has $1 seconds.
mend() {
	grace=$1
	shift
	run "$@"
}

# As a command for `run`: does what `sh -c` would, without starting another shell.
lines() (
	text=$1
	shift
	eval "$text"
)

# The controller calls this once it has the job's answer.
reap() {
	[ -z "$job" ] || wait "$job"
	job=
	grace=
}

# Prints the living processes that descend from the job, or that are among $1.
# Not a process group: fio's workers leave theirs.
family() {
	cat /proc/[0-9]*/stat | sed 's/ (.*) / /' | awk -v job="$job" -v known=" $1 " '
		$2 != "Z" { parent[$1] = $3 }
		END {
			for (pid in parent)
				for (up = pid; pid != job && up in parent; up = parent[up])
					if (up == job || index(known, " " up " ")) { printf "%s ", pid; break }
		}'
}

# shellcheck disable=SC2086 # It is a list.
stop() {
	living='' asked='' tries=100
	while [ -n "$job" ] && [ $((tries -= 1)) -gt 0 ]; do
		living=$(family "$living")
		[ -n "$living" ] || kill -0 "$job" || return 0
		# Once, so that they can run commands to clean up with.
		[ -n "$asked" ] || kill -TERM $living
		asked=$asked$living
		sleep 0.1
	done
	[ -z "$living" ] || kill -KILL $living
} 2>/dev/null

# Takes the lock file $1 for the run $2, or prints its holder and fails. With
# $3, a holder from the same run is a survivor of a lost connection, and is ended.
claim() {
	[ -e "$1" ] || (umask 0 && : >"$1")
	command exec 9<"$1" || return 2
	if ! flock -n 9; then
		read -r holder owner <"$1"
		patience=3
		if [ -n "$3" ] && [ "$owner" = "$2" ]; then
			kill "$holder" 2>/dev/null
			patience=90
		fi
		flock -w "$patience" 9 || {
			echo "$holder $owner"
			return 1
		}
	fi
	# Even root may not O_CREAT another's file in a sticky folder.
	{ echo "$$ $2" >"$1"; } 2>/dev/null || echo "$$ $2" | dd of="$1" conv=nocreat status=none
}

# Ends the job, once it has had its grace.
settle() {
	tenths=$((${grace:-0} * 10))
	while [ $((tenths -= 1)) -ge 0 ] && kill -0 "$job"; do
		sleep 0.1
	done
	stop
	reap
}

leave() {
	trap '' HUP TERM PIPE
	exec >/dev/null 2>&1
	settle
	eval "$undo"
}

trap leave EXIT
trap 'exit 1' HUP TERM PIPE
