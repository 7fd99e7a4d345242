// SPDX-License-Identifier: MIT
// The benchmark's database: its records, and the options that every engine opens it with.
#pragma once

#include <endian.h>
#include <rocksdb/db.h>

#include <cstring>

#include "driver.h"

// Record N has N as its key, in 8 big-endian bytes, and a value that follows from N.
struct Key {
    explicit Key(uint64_t record = 0) : bytes(htobe64(record)) {}
    rocksdb::Slice slice() const { return {reinterpret_cast<const char *>(&bytes), sizeof(bytes)}; }
    uint64_t bytes;
};

// Fills in a value of the size that `value` already has.
inline void make_value(uint64_t record, std::string &value) {
    constexpr uint64_t step = 0x9e3779b97f4a7c15;
    uint64_t word = (record + 1) * 0xd1342543de82ef95;
    char *place = value.data(), *end = place + value.size();
    for (; end - place >= 8; place += 8, word += step)
        memcpy(place, &word, 8);
    memcpy(place, &word, end - place);
}

// Keeps other drivers out until this one exits. RocksDB's own lock comes too late for that: after
// the check that a folder is empty, and after the log has been replaced.
void lock_folder(const std::string &folder);

// What `load` wrote, from the file that it adds to the folder last.
struct Contents {
    uint64_t records, value_size;
};
Contents read_contents(const std::string &folder);

// RocksDB's own for "posix", and else the plugin.
std::shared_ptr<rocksdb::FileSystem> file_system_of(const std::string &engine);
rocksdb::Options database_options(rocksdb::Env *env, uint64_t cache);
std::unique_ptr<rocksdb::DB> open_database(const rocksdb::Options &options, const std::string &folder);
uint64_t count_tables(rocksdb::DB &db);

void check(const rocksdb::Status &status);
