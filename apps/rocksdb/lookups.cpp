// SPDX-License-Identifier: MIT
// The measurement: MultiGet of uniformly random keys, with every value checked.
#include <fcntl.h>
#include <malloc.h>
#include <rocksdb/perf_level.h>
#include <unistd.h>

#include <cinttypes>
#include <cmath>

#include "counting.h"
#include "database.h"
#include "hitchhike_rocksdb.h"
#include "team.h"

namespace {

struct Tally {
    uint64_t found = 0;
    ReadCounts reads;
    histogram latencies = {};
    timeline progress = {};
};

// One thread's lookups.
class Client {
public:
    Client(rocksdb::DB &db, const Contents &contents, uint64_t batch, Random random)
        : db_(db), random_(random), stored_(contents.records), records_(batch), keys_(batch),
          values_(batch), statuses_(batch), expected_(contents.value_size, 0) {
        for (const Key &key : keys_)
            slices_.push_back(key.slice());
    }

    void look_up(uint64_t count, Tally &tally, uint64_t origin_ns) {
        timeline_start(&tally.progress, origin_ns);
        read_counts = {};
        while (count) {
            size_t batch = std::min<uint64_t>(count, keys_.size());
            look_up_batch(batch, tally);
            count -= batch;
        }
        tally.reads = read_counts;
    }

private:
    void look_up_batch(size_t count, Tally &tally) {
        for (size_t i = 0; i < count; i++)
            records_[i] = random_.below(stored_);
        uint64_t start = now_ns();
        // MultiGet would sort the keys itself, through its comparator and at a far higher cost.
        std::sort(records_.begin(), records_.begin() + count);
        for (size_t i = 0; i < count; i++)
            keys_[i] = Key(records_[i]);
        db_.MultiGet(options_, db_.DefaultColumnFamily(), count, slices_.data(), values_.data(),
                     statuses_.data(), /*sorted_input=*/true);
        uint64_t end = now_ns();
        histogram_add(&tally.latencies, end - start);
        timeline_add(&tally.progress, end, count);

        for (size_t i = 0; i < count; i++) {
            if (!statuses_[i].IsNotFound())
                check(statuses_[i]);
            make_value(records_[i], expected_);
            if (!statuses_[i].ok() || values_[i] != expected_)
                die(STATUS_FAILED, "Load the database again, into a new folder.",
                    "%s: record %" PRIu64 " %s", db_.GetName().c_str(), records_[i],
                    statuses_[i].ok() ? "has a wrong value" : "is missing");
            tally.found++;
            values_[i].Reset();
        }
    }

    rocksdb::DB &db_;
    const rocksdb::ReadOptions options_;
    Random random_;
    uint64_t stored_;
    std::vector<uint64_t> records_;
    std::vector<Key> keys_;
    std::vector<rocksdb::Slice> slices_;
    std::vector<rocksdb::PinnableSlice> values_;
    std::vector<rocksdb::Status> statuses_;
    std::string expected_;
};

class Benchmark {
public:
    Benchmark(rocksdb::DB &db, const Contents &contents, const Settings &settings)
        : db_(db), contents_(contents), settings_(settings), tallies_(settings.threads),
          team_(settings.threads, false) {
        window_init(&window_, 1);
    }

    void run() {
        team_.run([this](unsigned number) { serve(number); });
    }

    const window &measured() const { return window_; }

    Tally total() const {
        Tally total;
        for (const Tally &tally : tallies_) {
            total.found += tally.found;
            total.reads.single += tally.reads.single;
            total.reads.multi_reads += tally.reads.multi_reads;
            total.reads.requests += tally.reads.requests;
            histogram_merge(&total.latencies, &tally.latencies);
            timeline_merge(&total.progress, &tally.progress);
        }
        return total;
    }

private:
    void serve(unsigned number) {
        rocksdb::SetPerfLevel(rocksdb::kDisable);
        Client client(db_, contents_, settings_.batch, Random(settings_.seed, number));
        Tally dropped;
        client.look_up(warm_up_keys() / team_.size() + settings_.batch, dropped, now_ns());
        team_.meet([this] { window_enter(&window_, count_reads, this); });
        client.look_up(share_of(settings_.operations, number, team_.size()), tallies_[number],
                       window_.start.clock_ns);
        team_.meet([this] { window_leave(&window_, count_reads, this); });
    }

    // Enough to fill the cache, or to bring in nearly all of a database that fits.
    uint64_t warm_up_keys() const {
        uint64_t bytes = contents_.records * (contents_.value_size + 24);
        double share = std::min(double(settings_.cache) / bytes, 0.999);
        return -std::log1p(-share) * std::min(bytes / 4096, contents_.records);
    }

    static window_ios count_reads(void *benchmark) {
        uint64_t reads = 0;
        for (const Tally &tally : static_cast<Benchmark *>(benchmark)->tallies_)
            reads += tally.reads.single + tally.reads.requests;
        return {reads, 0};
    }

    rocksdb::DB &db_;
    const Contents &contents_;
    const Settings &settings_;
    std::vector<Tally> tallies_;
    window window_;
    Team team_;
};

void print_report(const Benchmark &benchmark, const Settings &settings, const std::string &engine,
                  uint64_t records, uint64_t files) {
    double seconds = window_seconds(&benchmark.measured());
    Tally total = benchmark.total();
    json_begin();
    json_count("version", 1);
    json_text("engine", engine.c_str());
    json_count("records", records);
    json_count("files", files);
    json_count("batch", settings.batch);
    json_count("cache", settings.cache);
    json_count("threads", settings.threads);
    json_count("operations", settings.operations);
    json_count("found", total.found);
    json_count("multi_reads", total.reads.multi_reads);
    json_count("requests", total.reads.requests);
    json_real("seconds", seconds);
    json_real("ops_per_second", settings.operations / seconds);
    json_latencies("latency_ns", &total.latencies);
    json_timeline(&total.progress, &benchmark.measured());
    json_window(&benchmark.measured());
    json_end();
}

} // namespace

void look_up(const Settings &settings) {
    // RocksDB allocates a buffer for each MultiRead. Keep malloc from giving it back to the kernel
    // every time, as a server's allocator would.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);

    Contents contents = read_contents(settings.folder);
    lock_folder(settings.folder);
    auto file_system = file_system_of(settings.engine);
    auto env = rocksdb::NewCompositeEnv(std::make_shared<CountingFileSystem>(file_system));
    auto db = open_database(database_options(env.get(), settings.cache), settings.folder);
    // Opening wrote a few small files, which would otherwise be flushed inside the window.
    if (int fd = open(settings.folder.c_str(), O_RDONLY | O_CLOEXEC); fd >= 0) {
        syncfs(fd);
        close(fd);
    }

    Benchmark benchmark(*db, contents, settings);
    benchmark.run();
    std::string backend = hitchhike::BackendInUse(*file_system);
    print_report(benchmark, settings, backend.empty() ? settings.engine : backend, contents.records,
                 count_tables(*db));
}
