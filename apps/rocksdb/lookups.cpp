// SPDX-License-Identifier: MIT
// The measurement: MultiGet of uniformly random keys, with every value checked.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <rocksdb/perf_level.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <random>
#include <thread>

extern "C" {
#include <window.h>
}

#include "counting.h"
#include "database.h"
#include "hitchhike_rocksdb.h"
#include "latencies.h"

namespace {

uint64_t now_ns() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

struct Tally {
    uint64_t found = 0;
    ReadCounts reads;
    Latencies latencies;
};

// One thread's lookups.
class Client {
public:
    Client(rocksdb::DB &db, const Contents &contents, uint64_t batch, uint64_t seed)
        : db_(db), random_(seed), pick_(0, contents.records - 1), records_(batch), keys_(batch),
          values_(batch), statuses_(batch), expected_(contents.value_size, 0) {
        for (const Key &key : keys_)
            slices_.push_back(key.slice());
    }

    void look_up(uint64_t count, Tally &tally, const std::atomic<bool> &stop) {
        read_counts = {};
        while (count && !stop) {
            size_t batch = std::min<uint64_t>(count, keys_.size());
            look_up_batch(batch, tally);
            count -= batch;
        }
        tally.reads = read_counts;
    }

private:
    void look_up_batch(size_t count, Tally &tally) {
        for (size_t i = 0; i < count; i++)
            records_[i] = pick_(random_);
        uint64_t start = now_ns();
        // MultiGet would sort the keys itself, through its comparator and at a far higher cost.
        std::sort(records_.begin(), records_.begin() + count);
        for (size_t i = 0; i < count; i++)
            keys_[i] = Key(records_[i]);
        db_.MultiGet(options_, db_.DefaultColumnFamily(), count, slices_.data(), values_.data(),
                     statuses_.data(), /*sorted_input=*/true);
        tally.latencies.add(now_ns() - start);

        for (size_t i = 0; i < count; i++) {
            if (!statuses_[i].IsNotFound())
                check(statuses_[i]);
            make_value(records_[i], expected_);
            if (!statuses_[i].ok() || values_[i] != expected_)
                throw Failure(1, db_.GetName() + ": record " + std::to_string(records_[i]) +
                                     (statuses_[i].ok() ? " has a wrong value" : " is missing"),
                              "Load the database again, into a new folder.");
            tally.found++;
            values_[i].Reset();
        }
    }

    rocksdb::DB &db_;
    const rocksdb::ReadOptions options_;
    std::mt19937_64 random_;
    std::uniform_int_distribution<uint64_t> pick_;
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
        : db_(db), contents_(contents), settings_(settings), tallies_(settings.threads) {
        window_init(&window_, settings.threads);
        pthread_barrier_init(&barrier_, nullptr, settings.threads);
    }
    ~Benchmark() { pthread_barrier_destroy(&barrier_); }

    void run() {
        std::vector<std::thread> threads;
        for (unsigned number = 0; number < settings_.threads; number++)
            threads.emplace_back(&Benchmark::serve, this, number);
        for (auto &thread : threads)
            thread.join();
        if (failure_)
            std::rethrow_exception(failure_);
    }

    const window &measured() const { return window_; }

    Tally total() const {
        Tally total;
        for (const Tally &tally : tallies_) {
            total.found += tally.found;
            total.reads.single += tally.reads.single;
            total.reads.multi_reads += tally.reads.multi_reads;
            total.reads.requests += tally.reads.requests;
            total.latencies.add(tally.latencies);
        }
        return total;
    }

private:
    void serve(unsigned number) {
        rocksdb::SetPerfLevel(rocksdb::kDisable);
        uint64_t threads = settings_.threads, operations = settings_.operations;
        Client client(db_, contents_, settings_.batch, settings_.seed * threads + number);
        auto look_up = [&](uint64_t count, Tally &tally) {
            try {
                client.look_up(count, tally, failed_);
            } catch (...) {
                if (!failed_.exchange(true))
                    failure_ = std::current_exception();
            }
        };

        Tally dropped;
        look_up(warm_up_keys() / threads + settings_.batch, dropped);
        pthread_barrier_wait(&barrier_);
        window_enter(&window_, count_reads, this);
        // Or the first threads would be reading before the last has opened the window.
        pthread_barrier_wait(&barrier_);
        look_up(operations / threads + (number < operations % threads), tallies_[number]);
        window_leave(&window_, count_reads, this);
        // A thread's exit closes its queue, which is not to be measured.
        pthread_barrier_wait(&barrier_);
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
    pthread_barrier_t barrier_;
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

void print_window(const window &measured) {
    struct Place {
        const char *comma = "", *group = nullptr;
    } place;
    printf("\"window\": {");
    window_report(
        &measured,
        [](void *context, const char *group, const char *name, uint64_t value) {
            Place &place = *static_cast<Place *>(context);
            if (group && (!place.group || strcmp(group, place.group)))
                printf("%s, \"%s\": {", place.group ? "}" : "", group);
            else
                printf("%s", place.comma);
            printf("\"%s\": %" PRIu64, name, value);
            place = {", ", group};
        },
        &place);
    printf(place.group ? "}}" : "}");
}

void print_report(const Benchmark &benchmark, const Settings &settings, const std::string &engine,
                  uint64_t records, uint64_t files) {
    const window &measured = benchmark.measured();
    double seconds = (measured.end.clock_ns - measured.start.clock_ns) / 1e9;
    Tally total = benchmark.total();
    printf("{\"version\": 1, \"engine\": \"%s\", ", engine.c_str());
    for (auto [name, value] : std::initializer_list<std::pair<const char *, uint64_t>>{
             {"records", records}, {"files", files}, {"batch", settings.batch},
             {"cache", settings.cache}, {"threads", settings.threads},
             {"operations", settings.operations}, {"found", total.found},
             {"multi_reads", total.reads.multi_reads}, {"requests", total.reads.requests}})
        printf("\"%s\": %" PRIu64 ", ", name, value);
    printf("\"seconds\": %.9f, \"ops_per_second\": %.1f, \"latency_ns\": {", seconds,
           settings.operations / seconds);
    for (auto [name, fraction] : {std::pair{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}})
        printf("\"%s\": %" PRIu64 ", ", name, total.latencies.percentile(fraction));
    printf("\"mean\": %" PRIu64 ", \"max\": %" PRIu64 "}, ", total.latencies.mean(),
           total.latencies.max());
    print_window(measured);
    puts("}");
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
