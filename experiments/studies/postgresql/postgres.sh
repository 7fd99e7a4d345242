#!/bin/sh
# A cluster in FOLDER, with a table that is larger than its cache.
#
#   postgres.sh load FOLDER             makes it, unless it is there
#   postgres.sh scan FOLDER IN_FLIGHT   runs bitmap scans, and fails on a wrong answer
set -eu
folder=$2
unset LD_LIBRARY_PATH

# PostgreSQL refuses to run as root.
unprivileged() {
	[ "$(id -u)" != 0 ] || set -- setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	env -C "$folder" "$@" 9<"$folder/pg"
}

# One backend with no server around it, which takes a statement from each line of its input.
backend() {
	unprivileged pg/bin/postgres --single -D data --exit_on_error=on --shared_buffers=96MB \
		--max_connections=4 --autovacuum_worker_slots=1 --max_worker_processes=0 \
		--max_wal_senders=0 --wal_level=minimal "$@" postgres
}

# A page holds eight rows, so a tag is on every fourth. The answers do not come from the table.
load() {
	rm -rf "$folder/data"
	mkdir "$folder/data"
	cp -R pg "$folder"
	[ "$(id -u)" != 0 ] || chown 65534:65534 "$folder/data"
	unprivileged pg/bin/initdb --no-sync --no-locale --no-instructions -D data
	backend --fsync=off <<-EOT
		create view made as select id, id % 32 as tag from generate_series(0, 131071) as id
		create table items as select id, tag, repeat('x', 960) as payload from made
		create table answers as select tag, sum(id) from made group by tag
		create index on items (tag)
		vacuum freeze items
	EOT
	touch "$folder/loaded"
}

# A wrong sum divides by zero.
scans() {
	for tag in 0 8 16 24; do
		echo "select sum(id) as checksum," \
			"1 / (sum(id) = (select sum from answers where tag = $tag))::int as right" \
			"from items where tag = $tag"
	done
}

# The first scans touch all of the cache's memory, as a server that has been up has done.
scan() {
	backend --io_method=io_uring --debug_io_direct=data --enable_seqscan=off \
		--enable_indexscan=off --effective_io_concurrency="$1" --io_max_concurrency="$1" <<-EOT
		$(scans)
		select 'started'
		$(scans)
		select 'ended'
	EOT
}

case $1 in
load) [ -e "$folder/loaded" ] || load ;;
scan) scan "$3" ;;
esac
