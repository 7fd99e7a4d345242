# Debian's web servers on files of ragged sizes, each of which is asked for once.
# nginx is cheapest if it keeps them all open. Debian has it use nopush, and keep none.
version: 1
workload: serve
params: {drive_model: instant, files: 4000, operations: 4000}
include:
  - {file_size: 4k, bridge: false, setting: nopush}
  - {file_size: 4k, bridge: true, setting: nopush}
  - {file_size: 4k, bridge: false, keep_open: true, setting: nopush}
  - {file_size: 4k, bridge: false, keep_open: true, setting: directio}
  - {file_size: 4k, bridge: false, keep_open: true, setting: threads}
  - {file_size: 4k, bridge: true, keep_open: true, setting: sendfile}
  - {file_size: 32k, bridge: false, setting: nopush}
  - {file_size: 32k, bridge: true, setting: nopush}
  - {file_size: 32k, bridge: false, keep_open: true, setting: nopush}
  - {file_size: 32k, bridge: false, keep_open: true, setting: directio}
  - {file_size: 32k, bridge: false, keep_open: true, setting: threads}
  - {file_size: 32k, bridge: true, keep_open: true, setting: sendfile}
  - {file_size: 32k, bridge: false, server: lighttpd}
  - {file_size: 32k, bridge: true, server: lighttpd}
