// SPDX-License-Identifier: MIT
// Writes a thousand keys to the database at argv[1], and reads some back in one batch.
#include <hitchhike_rocksdb.h>
#include <rocksdb/db.h>

#include <cstdio>

static void check(const rocksdb::Status &status) {
    if (!status.ok()) {
        fprintf(stderr, "%s\n", status.ToString().c_str());
        exit(1);
    }
}

int main(int argc, char **argv) {
    if (argc != 2)
        check(rocksdb::Status::InvalidArgument("name a folder for the database"));

    // This paragraph is all that an application adds.
    auto file_system = hitchhike::NewFileSystem();
    auto env = rocksdb::NewCompositeEnv(file_system); // must outlive the database
    rocksdb::Options options;
    options.env = env.get();
    options.use_direct_reads = true;

    options.create_if_missing = true;
#if ROCKSDB_MAJOR >= 10
    std::unique_ptr<rocksdb::DB> opened;
#else
    rocksdb::DB *opened;
#endif
    check(rocksdb::DB::Open(options, argv[1], &opened));
    std::unique_ptr<rocksdb::DB> db(std::move(opened));
    for (int i = 0; i < 1000; i++)
        check(db->Put({}, "key" + std::to_string(i), "value" + std::to_string(i)));
    check(db->Flush({}));

    // The form of MultiGet that takes vectors looks keys up one by one.
    rocksdb::Slice keys[] = {"key1", "key500", "key999"};
    rocksdb::PinnableSlice values[3];
    rocksdb::Status statuses[3];
    db->MultiGet({}, db->DefaultColumnFamily(), 3, keys, values, statuses);
    for (int i = 0; i < 3; i++) {
        check(statuses[i]);
        printf("%s ", values[i].ToString().c_str());
    }
    printf("through %s\n", hitchhike::BackendInUse(*file_system).c_str());
}
