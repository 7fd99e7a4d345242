// SPDX-License-Identifier: MIT
// The I/O threads, one a stripe. They turn a frontier into reads of the pages that hold its edges,
// and lend the filled buffers to the workers.
#pragma once

#include <deque>
#include <memory>

#include "graph.h"
#include "team.h"
#include "vertex_set.h"

// Pages that are adjacent in a stripe are read together, up to 32 KiB.
constexpr unsigned max_run_pages = 8;
constexpr uint64_t run_bytes = max_run_pages * page_bytes;

// One read. Its pages are `first`, then every Nth after that in a graph of N stripes.
struct Run {
    uint64_t first;
    Page *buffer;
    uint32_t pages;
    uint16_t stripe, group;
};

struct ReaderSettings {
    const char *engine;
    unsigned depth;   // reads in flight, for each stripe
    unsigned merge;   // reads in a Hitchhike request
    unsigned batch;   // the most reads in a submission, for the other engines
    unsigned reap;    // completions to wait for
    unsigned buffers; // room for this many of the longest reads, for each stripe; at least `depth`
};

class Reader {
public:
    struct Totals {
        uint64_t reads = 0, pages = 0;
        uint64_t active_ns = 0; // from the start of each round to its last completion
    };

    // What the queues made of the settings. Zero for `merge` or `batch`, whichever does not apply.
    struct Description {
        const char *engine;
        unsigned depth, merge, batch, reap;
    };

    Reader(std::vector<const Graph *> graphs, const ReaderSettings &settings, unsigned workers);
    ~Reader();

    // A round: start, have each worker call exchange() until it is false, and finish.
    void start(const Graph &graph, const VertexSet &frontier);
    // Takes back the runs that a worker has done with, and waits for more.
    bool exchange(std::vector<Run *> &runs);
    void finish();

    Description describe() const;
    Totals totals() const;

private:
    struct Group;
    struct Stripe;

    void open(unsigned number, const ReaderSettings &settings);
    void read(Stripe &stripe, size_t graph, const VertexSet &frontier);
    Group *acquire(Stripe &stripe, bool wait);
    void deliver(Stripe &stripe, const Graph &graph, unsigned count);

    std::vector<const Graph *> graphs_;
    unsigned workers_;
    std::vector<std::unique_ptr<Stripe>> stripes_;
    uint64_t round_start_ns_ = 0, active_ns_ = 0;

    std::mutex mutex_; // for the members below, and the stripes' free groups
    std::condition_variable delivered_;
    std::deque<Run *> ready_;
    unsigned reading_ = 0;
    uint64_t round_end_ns_ = 0;

    Team team_;
};

unsigned most_stripes(const std::vector<const Graph *> &graphs);
