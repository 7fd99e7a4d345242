// SPDX-License-Identifier: MIT
// Holds the plugin against RocksDB's own file system.
//
//   plugin_checks BACKEND FOLDER          compares their answers, and prints the backend used
//   plugin_checks BACKEND FOLDER COMMAND  runs COMMAND while a database is open through each, and
//                                         prints the status of their next lookups
#include <hitchhike_rocksdb.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <random>
#include <thread>

using namespace rocksdb;

#define CHECK(condition) ((condition) ? void() : fail(__LINE__, #condition))
#define CHECK_OK(call)                                                                             \
    do {                                                                                           \
        if (Status status_ = (call); !status_.ok())                                                \
            fail(__LINE__, status_.ToString());                                                    \
    } while (0)

namespace {

[[noreturn]] void fail(int line, const std::string &what) {
    fprintf(stderr, "plugin_checks.cpp:%d: %s\n", line, what.c_str());
    _Exit(1);
}

// More requests than one batch takes, and every way in which one can fall short.
void check_requests(FileSystem &plugin, const std::string &path) {
    constexpr size_t block = 4096, longest = 16 * block, size = 300 * block + 1000;
    std::mt19937 random(1);
    std::string data(size, 0);
    for (char &byte : data)
        byte = random();
    CHECK_OK(WriteStringToFile(Env::Default(), data, path, true));

    std::vector<std::pair<size_t, size_t>> ranges = {
        {block + 1, block}, {299 * block, 3 * block}, {400 * block, block}, {0, 0}, {0, longest}};
    while (ranges.size() < 150)
        ranges.emplace_back(random() % 298 * block, (1 + random() % 2) * block);
    std::unique_ptr<char, decltype(&free)> memory(
        static_cast<char *>(aligned_alloc(block, ranges.size() * longest)), free);
    std::vector<FSReadRequest> requests(ranges.size());
    for (size_t i = 0; i < ranges.size(); i++) {
        std::tie(requests[i].offset, requests[i].len) = ranges[i];
        requests[i].scratch = memory.get() + i * longest;
        requests[i].status = IOStatus::Aborted();
    }

    FileOptions direct;
    direct.use_direct_reads = true;
    std::unique_ptr<FSRandomAccessFile> file;
    CHECK(!plugin.NewRandomAccessFile(path + "-absent", direct, &file, nullptr).ok());
    CHECK_OK(plugin.NewRandomAccessFile(path, direct, &file, nullptr));
    CHECK_OK(file->MultiRead(requests.data(), requests.size(), IOOptions(), nullptr));
    CHECK(requests[0].status.IsIOError() && requests[0].result.empty());
    CHECK(requests[0].status.ToString().find(path + ": offset 4097") != std::string::npos);
    for (size_t i = 1; i < ranges.size(); i++) {
        auto [offset, length] = ranges[i];
        std::string expected = data.substr(std::min(offset, size), length);
        CHECK_OK(requests[i].status);
        CHECK(requests[i].result == expected);
        Slice result;
        CHECK_OK(file->Read(offset, length, IOOptions(), &result, memory.get(), nullptr));
        CHECK(result == expected);
    }
}

constexpr int keys = 3000, strides = 3;

// Round R rewrites or deletes every third key, so R alone says what the database holds. An empty
// value stands for none.
std::string value_after(int round, int key) {
    int written = round - (round + strides - key % strides) % strides;
    if (written < 0 || (key + written) % 7 == 0)
        return "";
    return std::to_string(key * 1000 + written) + std::string(key * 37 % 400, 'a' + key % 26);
}

class Database {
public:
    Database(const std::shared_ptr<FileSystem> &file_system, const std::string &path, bool direct = true)
        : env_(NewCompositeEnv(file_system)) {
        BlockBasedTableOptions table;
        table.block_size = 512;
        table.block_cache = NewLRUCache(0);
        Options options;
        options.env = env_.get();
        options.table_factory.reset(NewBlockBasedTableFactory(table));
        options.create_if_missing = true;
        options.use_direct_reads = options.use_direct_io_for_flush_and_compaction = direct;
        options.compression = kNoCompression;
        options.bottommost_compression = kSnappyCompression;
        options.target_file_size_base = 32 << 10;
        options.level0_file_num_compaction_trigger = 2;
        options.max_file_opening_threads = 2;
        options.listeners.push_back(compactions_);
        DB *db;
        CHECK_OK(DB::Open(options, path, &db));
        db_.reset(db);
    }

    void write_round(int round) {
        WriteBatch batch;
        for (int key = round % strides; key < keys; key += strides) {
            std::string name = std::to_string(key), value = value_after(round, key);
            CHECK_OK(value.empty() ? batch.Delete(name) : batch.Put(name, value));
        }
        CHECK_OK(batch.Put("round", std::to_string(round)));
        CHECK_OK(db_->Write({}, &batch));
        CHECK_OK(db_->Flush({}));
    }

    // Returns the first error. A wrong answer is fatal.
    Status look_up(const std::vector<int> &some, int round, const Snapshot *snapshot = nullptr) {
        std::vector<std::string> names;
        for (int key : some)
            names.push_back(std::to_string(key));
        std::vector<Slice> slices(names.begin(), names.end());
        std::vector<PinnableSlice> values(some.size());
        std::vector<Status> statuses(some.size());
        ReadOptions options;
        options.snapshot = snapshot;
        db_->MultiGet(options, db_->DefaultColumnFamily(), some.size(), slices.data(), values.data(),
                      statuses.data());
        Status first;
        for (size_t i = 0; i < some.size(); i++) {
            if (statuses[i].ok() || statuses[i].IsNotFound())
                CHECK(values[i] == value_after(round, some[i]) && statuses[i].ok() != values[i].empty());
            else if (first.ok())
                first = statuses[i];
        }
        return first;
    }

    Status look_up_all(int round) {
        Status first;
        for (int start = 0; start < 30 && first.ok(); start++) {
            std::vector<int> some;
            for (int key = start; key < keys; key += 30)
                some.push_back(key);
            first = look_up(some, round);
        }
        return first;
    }

    // Writes rounds, with two threads looking up, until enough lookups have met a compaction.
    int churn(int round) {
        std::atomic<bool> done = false;
        std::atomic<int> overlaps = 0;
        auto read = [&](int seed) {
            for (std::mt19937 random(seed); !done;) {
                ReadOptions options;
                options.snapshot = db_->GetSnapshot();
                std::string seen;
                CHECK_OK(db_->Get(options, "round", &seen));
                std::vector<int> some(64);
                for (int &key : some)
                    key = random() % keys;
                bool compacting = compactions_->running;
                CHECK_OK(look_up(some, std::stoi(seen), options.snapshot));
                overlaps += compacting || compactions_->running;
                db_->ReleaseSnapshot(options.snapshot);
            }
        };
        std::thread one(read, 1), other(read, 2);
        while (overlaps < 10 || compactions_->finished < 2)
            write_round(++round);
        done = true;
        one.join();
        other.join();
        return round;
    }

private:
    struct Compactions : EventListener {
        void OnCompactionBegin(DB *, const CompactionJobInfo &) override { running++; }
        void OnCompactionCompleted(DB *, const CompactionJobInfo &job) override {
            CHECK(job.status.ok() || job.status.IsShutdownInProgress());
            running--;
            finished++;
        }
        std::atomic<int> running = 0, finished = 0;
    };

    std::shared_ptr<Compactions> compactions_ = std::make_shared<Compactions>();
    std::unique_ptr<Env> env_;
    std::unique_ptr<DB> db_;
};

template <class Work> void in_a_child(Work work) {
    if (!fork()) {
        work();
        _Exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

// A child finds every key, and opens a table though a thread of the parent was opening one.
[[maybe_unused]] void check_forks(FileSystem &plugin, Database &db, const std::string &path) {
    CHECK_OK(db.look_up({1, 999, 2400}, 0));
    in_a_child([&] { CHECK_OK(db.look_up_all(0)); });
    CHECK_OK(db.look_up({3, 1200, 2700}, 0));

    FileOptions direct;
    direct.use_direct_reads = true;
    auto open_table = [&] {
        std::unique_ptr<FSRandomAccessFile> file;
        CHECK_OK(plugin.NewRandomAccessFile(path, direct, &file, nullptr));
    };
    std::atomic<bool> done = false;
    std::thread opener([&] {
        while (!done)
            open_table();
    });
    for (int i = 0; i < 10; i++)
        in_a_child(open_table);
    done = true;
    opener.join();
}

void check_same(const std::shared_ptr<FileSystem> &plugin, const std::string &folder) {
    check_requests(*plugin, folder + "/file");
    std::string path = folder + "/db";
    Database(FileSystem::Default(), path).write_round(0);
    int round = 0;
    {
        Database db(plugin, path);
        CHECK_OK(db.look_up_all(round));
        round = db.churn(round);
        CHECK_OK(db.look_up_all(round));
    }
    CHECK_OK(Database(FileSystem::Default(), path).look_up_all(round));
#ifndef __SANITIZE_ADDRESS__ // whose allocator does not survive a fork beside other threads
    {
        // A new one, in which no compaction can hold one of RocksDB's own locks.
        Database(plugin, folder + "/forked").write_round(0);
        Database db(plugin, folder + "/forked");
        check_forks(*plugin, db, folder + "/file");
    }
#endif
    CHECK_OK(Database(plugin, path, /*direct=*/false).look_up_all(round));
    puts(hitchhike::BackendInUse(*plugin).c_str());
}

void check_broken(const std::shared_ptr<FileSystem> &plugin, const std::string &folder,
                  const char *command) {
    Database own(FileSystem::Default(), folder + "/own"), ours(plugin, folder + "/ours");
    for (Database *db : {&own, &ours}) {
        db->write_round(0);
        CHECK_OK(db->look_up_all(0));
    }
    CHECK(system(command) == 0);
    for (Database *db : {&own, &ours})
        puts(db->look_up_all(0).ToString().c_str());
    // RocksDB fails an assertion if it cannot write its log while closing.
    fflush(stdout);
    _Exit(0);
}

} // namespace

int main(int argc, char **argv) {
    CHECK(argc == 3 || argc == 4);
    std::shared_ptr<FileSystem> plugin;
    CHECK_OK(FileSystem::CreateFromString({}, std::string("hitchhike://") + argv[1], &plugin));
    if (argc == 3)
        check_same(plugin, argv[2]);
    else
        check_broken(plugin, argv[2], argv[3]);
}
