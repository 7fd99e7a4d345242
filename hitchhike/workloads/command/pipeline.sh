# shellcheck shell=sh
# What a pipeline that pipelines.py has rewritten calls. The script's own shell reads this.

# Has this subshell say to descriptor $1 how it ends, followed by $2. $? stays as it was.
_hitchhike_stage() {
	set -- "$1" "$2" $?
	# shellcheck disable=SC2064 # The arguments are gone by then.
	trap "echo \"\$? $2\" >&$1" EXIT
	return "$3"
}

# Reads what $1 stages say as they end, and exits with the status of their pipeline.
_hitchhike_pipeline() {
	set +x
	IFS=' '
	left=$1 ended=0 gone=0 last=0 first=$1 failure=0
	while [ "$left" -gt 0 ]; do
		read -r status place fine early name || exit 137
		left=$((left - 1))
		if [ "$place" = "$1" ]; then
			last=$status
		elif [ "$status" -le "$fine" ]; then
			:
		elif [ "$place" -lt "$ended" ] && [ "$status" = 141 ]; then
			: # SIGPIPE. While all its readers are there, that comes from a socket or the like.
		elif [ "$place" -lt "$gone" ] && [ "$status" -le 128 ]; then
			: # It ignores SIGPIPE, as Python does, and gave up when its reader had gone.
		elif [ "$place" -lt "$first" ]; then
			first=$place failure=$status culprit=$name
		fi
		[ "$place" -lt "$ended" ] || ended=$place
		if [ "$early" = 1 ] && [ "$place" -gt "$gone" ]; then
			gone=$place
		fi
	done
	[ "$failure" != 0 ] || exit "$last"
	echo "$culprit failed before a pipe. If it may, write: { $culprit ... || true; } | ..." >&2
	exit "$failure"
}
