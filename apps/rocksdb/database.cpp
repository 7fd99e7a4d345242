// SPDX-License-Identifier: MIT
#include "database.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <cinttypes>

#include "hitchhike_rocksdb.h"

namespace {

constexpr char contents_file[] = "/BENCHMARK";

void write_contents(const std::string &folder, const Settings &settings) {
    std::string text = "version 1\nrecords " + std::to_string(settings.records) + "\nvalue_size " +
                       std::to_string(settings.value_size) + "\n";
    check(rocksdb::WriteStringToFile(rocksdb::Env::Default(), text, folder + contents_file, true));
}

void require_empty(const std::string &folder) {
    std::vector<std::string> names;
    check(rocksdb::Env::Default()->GetChildren(folder, &names));
    if (!names.empty())
        die(STATUS_REFUSED, "Name a new folder, or remove this one first.",
            "%s is not empty", folder.c_str());
}

} // namespace

void check(const rocksdb::Status &status) {
    if (!status.ok())
        die(status.IsNotSupported() || status.IsInvalidArgument() ? STATUS_REFUSED : STATUS_FAILED,
            nullptr, "%s", status.ToString().c_str());
}

void lock_folder(const std::string &folder) {
    int fd = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        die(STATUS_REFUSED, "Check the path and its permissions.", "%s: %m", folder.c_str());
    lock_file(fd, folder.c_str());
}

Contents read_contents(const std::string &folder) {
    std::string text;
    Contents contents;
    // Opening a database changes it, so someone else's must not get that far.
    if (!rocksdb::ReadFileToString(rocksdb::Env::Default(), folder + contents_file, &text).ok())
        die(STATUS_REFUSED, "Load one into a new folder.",
            "%s is not a database that 'rocksdb load' has finished", folder.c_str());
    if (sscanf(text.c_str(), "version 1 records %" SCNu64 " value_size %" SCNu64, &contents.records,
               &contents.value_size) != 2 || !contents.records || contents.value_size > 1 << 20)
        die(STATUS_REFUSED, "Load the database again, into a new folder.",
            "%s%s is damaged, or from a later version", folder.c_str(), contents_file);
    return contents;
}

std::shared_ptr<rocksdb::FileSystem> file_system_of(const std::string &engine) {
    return engine == "posix" ? rocksdb::FileSystem::Default() : hitchhike::NewFileSystem(engine);
}

rocksdb::Options database_options(rocksdb::Env *env, uint64_t cache) {
    rocksdb::BlockBasedTableOptions table;
    table.block_cache = rocksdb::NewLRUCache(cache);
    table.cache_index_and_filter_blocks = false;
    // A block is then one page of the drive, and a key is found in it without a search.
    table.block_align = true;
    table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
    table.block_restart_interval = 2;

    rocksdb::Options options;
    options.env = env;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    options.compression = rocksdb::kNoCompression;
    options.use_direct_reads = true;
    options.db_host_id = "";
    // Nothing may run beside the lookups.
    options.disable_auto_compactions = true;
    options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
    options.keep_log_file_num = 1;
    return options;
}

std::unique_ptr<rocksdb::DB> open_database(const rocksdb::Options &options, const std::string &folder) {
#if ROCKSDB_MAJOR >= 10
    std::unique_ptr<rocksdb::DB> db;
#else
    rocksdb::DB *db;
#endif
    check(rocksdb::DB::Open(options, folder, &db));
    return std::unique_ptr<rocksdb::DB>(std::move(db));
}

uint64_t count_tables(rocksdb::DB &db) {
    std::vector<rocksdb::LiveFileMetaData> tables;
    db.GetLiveFilesMetaData(&tables);
    return tables.size();
}

// Sorted tables that do not overlap, taken into the last level: what a full compaction leaves, at
// a fraction of its cost.
void load(const Settings &settings) {
    uint64_t records = settings.records, files = settings.files;
    if (!files)
        files = (records * (settings.value_size + 24) >> 30) + 1;
    if (files > records)
        die(STATUS_REFUSED, "Lower --files.", "there are more files than records");
    if (auto made = rocksdb::Env::Default()->CreateDirIfMissing(settings.folder); !made.ok())
        die(STATUS_REFUSED, "Name a new folder, in one that you can write to.", "%s",
            made.ToString().c_str());
    lock_folder(settings.folder);
    require_empty(settings.folder);

    auto env = rocksdb::NewCompositeEnv(file_system_of(settings.engine));
    rocksdb::Options options = database_options(env.get(), settings.cache);
    options.create_if_missing = true;
    auto db = open_database(options, settings.folder);

    std::vector<std::string> paths;
    std::string value(settings.value_size, 0);
    for (uint64_t file = 0, record = 0; file < files; file++) {
        rocksdb::SstFileWriter writer({}, options);
        check(writer.Open(paths.emplace_back(settings.folder + "/new-" + std::to_string(file))));
        for (uint64_t left = share_of(records, file, files); left; left--, record++) {
            make_value(record, value);
            check(writer.Put(Key(record).slice(), value));
        }
        check(writer.Finish());
    }
    rocksdb::IngestExternalFileOptions ingest;
    ingest.move_files = true;
    ingest.write_global_seqno = false;
    check(db->IngestExternalFile(paths, ingest));
    files = count_tables(*db);
    check(db->Close());
    write_contents(settings.folder, settings);
    json_begin();
    json_count("records", records);
    json_count("files", files);
    json_end();
}
