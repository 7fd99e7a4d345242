#!/bin/sh
# Puts PostgreSQL in pg/: as little of conda-forge's build as makes a cluster and runs one backend.
set -eu

if ! command -v micromamba >/dev/null; then
	echo "PostgreSQL 18 comes from conda-forge. Put micromamba on the PATH." >&2
	exit 1
fi
# The programs have their prefix built in. postgres.sh has pg/ open there, wherever it is.
micromamba create --yes --quiet --prefix "$PWD/env" --relocate-prefix /proc/self/fd/9 \
	--override-channels --channel conda-forge postgresql=18.6

mkdir -p pg/bin pg/lib pg/share
cp env/bin/postgres env/bin/initdb pg/bin
cp env/lib/plpgsql.so env/lib/dict_snowball.so pg/lib
env -u LD_LIBRARY_PATH ldd env/bin/postgres env/bin/initdb |
	sed -n 's|.* => .*/env/.*/\(lib[^/]*\) (0x.*|\1|p' | sort -u |
	while read -r library; do
		cp "env/lib/$library" pg/lib
	done
cd env/share
cp -R ./*.bki ./*.sample ./*.sql ./*.txt timezonesets tsearch_data ../../pg/share
mkdir ../../pg/share/extension
cp extension/plpgsql* ../../pg/share/extension
cd ../..
rm -rf env
