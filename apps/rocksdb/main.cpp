// SPDX-License-Identifier: MIT
// A benchmark of RocksDB's MultiGet, with and without the plugin. docs/rocksdb.md is its manual.
#include <sys/resource.h>

#include <cstring>

#include "driver.h"

namespace {

constexpr char usage[] = R"(Usage: rocksdb COMMAND [OPTION]... FOLDER
Measure RocksDB's MultiGet, and print a JSON report.
)";

constexpr cli_command commands[] = {
    {"load", "FOLDER", "write a compacted database into a new folder"},
    {"get", "FOLDER", "look up random keys in it"},
    {},
};

} // namespace

int main(int argc, char **argv) {
    constexpr uint64_t huge = uint64_t{1} << 48;
    Settings s;
    const cli_option options[] = {
        CLI_FOR("load get"),
        CLI_TEXT("engine", "NAME", &s.engine,
                 "posix for RocksDB's own file system, or a libhitchhike backend"),
        CLI_FOR("load"),
        CLI_COUNT("records", &s.records, 1, uint64_t{1} << 40, "how many to write"),
        CLI_SIZE("value-size", &s.value_size, 1, 1 << 20, "of each record's value"),
        CLI_COUNT("files", &s.files, 1, 1 << 16, "tables (as few as keep each within 1 GiB)"),
        CLI_FOR("get"),
        CLI_COUNT("operations", &s.operations, 1, huge, "keys to look up, over all threads"),
        CLI_COUNT("batch", &s.batch, 1, 1 << 16, "keys in a MultiGet"),
        CLI_SIZE("cache", &s.cache, 0, huge, "the block cache"),
        CLI_COUNT("threads", &s.threads, 1, 1024, "they share the database"),
        CLI_COUNT("seed", &s.seed, 0, UINT64_MAX, "picks the keys"),
        {},
    };
    const cli_program program = {"rocksdb", usage, commands, options};
    cli_call call = cli_parse(&program, argc, argv);
    s.folder = call.operands[0];

    // Every table stays open.
    if (rlimit files; !getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (!strcmp(call.command, "load"))
        load(s);
    else
        look_up(s);
}
