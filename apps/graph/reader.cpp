// SPDX-License-Identifier: MIT
#include "reader.h"

#include <hitchhike.h>
#include <sys/mman.h>

#include <cstring>
#include <utility>

namespace {

// The pages of one stripe that hold edges of the frontier, in order.
class PageFinder {
public:
    PageFinder(const Graph &graph, const VertexSet &frontier, unsigned stripe)
        : graph_(graph), frontier_(frontier), step_(graph.stripes().size()),
          end_(graph.index().pages()), page_(stripe), vertex_(next_with_edges(0)) {
        seek();
    }

    bool done() const { return page_ >= end_; }

    void take(Run &run) {
        uint64_t adjacent = run.first = page_;
        unsigned pages = 0;
        do {
            page_ = adjacent += step_;
            seek();
        } while (++pages < max_run_pages && page_ == adjacent && !done());
        run.pages = pages;
    }

private:
    Vertex next_with_edges(Vertex vertex) const {
        while ((vertex = frontier_.next(vertex)) != VertexSet::none && !graph_.index().degree(vertex))
            vertex++;
        return vertex;
    }

    // Moves on to the first page that is wanted, unless this one is.
    [[gnu::always_inline]] void seek() {
        while (!done()) {
            if (vertex_ < graph_.owner(page_))
                vertex_ = next_with_edges(graph_.owner(page_));
            // In a dense frontier this settles nearly every page, without adding up degrees.
            if (vertex_ < graph_.owner(page_ + 1))
                return;
            uint64_t first =
                vertex_ == VertexSet::none ? end_ : graph_.index().offset(vertex_) / page_edges;
            if (first <= page_)
                return;
            page_ += divide_up(first - page_, step_) * step_;
        }
    }

    const Graph &graph_;
    const VertexSet &frontier_;
    uint64_t step_, end_, page_;
    Vertex vertex_; // the first of the frontier with an edge in or after the page
};

} // namespace

// Reads that start together. Their buffers lie end to end, so that the kernel can pin those of a
// Hitchhike request in one go.
struct Reader::Group {
    Page *memory;
    std::vector<Run> runs;
    unsigned unconsumed = 0;
};

struct Reader::Stripe {
    Stripe(unsigned number, size_t size)
        : number(number), size(size), memory(allocate_pages(size, true, "Lower --budget.")) {}
    ~Stripe() { munmap(memory, size); }

    // Divides the memory into groups, once the queue has said how large a request is.
    void arrange(const ReaderSettings &settings) {
        unsigned merge = hitchhike_merge(queue);
        // It reads as it stages, and the workers are to have each read as soon as it is done.
        depth = strcmp(hitchhike_backend(queue), "psync") ? settings.depth : 1;
        batch = merge ? merge : std::min(settings.batch, depth);
        reap = std::min(settings.reap, depth);
        // Ordinary reads need not wait for a batch's worth of room: they refill what was reaped.
        group = merge ? merge : std::min(reap, batch);
        groups.resize(divide_up(settings.buffers, group));
        for (uint16_t i = 0; i < groups.size(); i++) {
            groups[i].memory = static_cast<Page *>(memory) + i * group * max_run_pages;
            groups[i].runs.assign(std::min(group, settings.buffers - i * group), {0, nullptr, 0, number, i});
        }
        // A short group would make short requests for no gain, unless the depth needs it.
        if (groups.back().runs.size() < group && (groups.size() - 1) * group >= depth)
            groups.pop_back();
        for (Group &each : groups)
            free.push_back(&each);
        requests.resize(batch);
        completions.resize(depth);
    }

    // The size of the next group, or zero to wait. A part of one costs nearly as much as a whole,
    // so one goes out only to fill a depth that is no multiple of it.
    unsigned room(unsigned pending) const {
        unsigned places = depth - pending;
        return places >= group ? group : places == depth % group ? places : 0;
    }

    uint16_t number;
    size_t size;
    void *memory;
    hitchhike_queue *queue = nullptr;
    std::vector<int> files; // the queue's number for this stripe of each graph, or -1
    unsigned depth = 0, batch = 0, reap = 0, group = 0;
    std::vector<Group> groups;
    std::vector<hitchhike_request> requests;
    std::vector<hitchhike_completion> completions;
    uint64_t reads = 0, pages = 0;

    std::vector<Group *> free;
    std::condition_variable freed;
};

unsigned most_stripes(const std::vector<const Graph *> &graphs) {
    size_t most = 0;
    for (const Graph *graph : graphs)
        most = std::max(most, graph->stripes().size());
    return most;
}

Reader::Reader(std::vector<const Graph *> graphs, const ReaderSettings &settings, unsigned workers)
    : graphs_(std::move(graphs)), workers_(workers), stripes_(most_stripes(graphs_)),
      team_(stripes_.size(), false) {
    team_.run([&](unsigned number) { open(number, settings); });
}

// A queue belongs to the thread that opened it.
Reader::~Reader() {
    team_.run([&](unsigned number) { hitchhike_close(stripes_[number]->queue); });
}

void Reader::open(unsigned number, const ReaderSettings &settings) {
    stripes_[number] = std::make_unique<Stripe>(number, settings.buffers * run_bytes);
    Stripe &stripe = *stripes_[number];
    hitchhike_options options = {};
    options.backend = settings.engine;
    options.buffers = stripe.memory;
    options.buffers_size = stripe.size;
    options.depth = settings.depth;
    options.merge = settings.merge;
    for (const Graph *graph : graphs_) {
        int &slot = stripe.files.emplace_back(-1);
        if (number >= graph->stripes().size())
            continue;
        const File &file = graph->stripes()[number];
        if (stripe.queue) {
            if ((slot = hitchhike_add_file(stripe.queue, file.fd())) < 0)
                die(STATUS_REFUSED, "Keep a graph and its transpose on the same drives.",
                    "%s: %s cannot read it: %s", file.path().c_str(), hitchhike_backend(stripe.queue),
                    strerror(-slot));
        } else if (hitchhike_error error; hitchhike_open(&stripe.queue, file.fd(), &options, &error)) {
            die(STATUS_REFUSED, error.remedy, "%s: %s", file.path().c_str(), error.cause);
        } else {
            slot = 0;
        }
    }
    if (!strcmp(hitchhike_backend(stripe.queue), "nil"))
        die(STATUS_REFUSED, "Choose another engine.", "the nil backend reads nothing");
    stripe.arrange(settings);
}

void Reader::start(const Graph &graph, const VertexSet &frontier) {
    size_t which = std::find(graphs_.begin(), graphs_.end(), &graph) - graphs_.begin();
    reading_ = stripes_.size();
    round_start_ns_ = now_ns();
    team_.start([this, which, &frontier](unsigned number) {
        if (stripes_[number]->files[which] >= 0)
            read(*stripes_[number], which, frontier);
        std::unique_lock lock(mutex_);
        if (--reading_)
            return;
        round_end_ns_ = now_ns();
        lock.unlock();
        delivered_.notify_all();
    });
}

void Reader::finish() {
    team_.finish();
    active_ns_ += round_end_ns_ - round_start_ns_;
}

void Reader::read(Stripe &stripe, size_t which, const VertexSet &frontier) {
    const Graph &graph = *graphs_[which];
    uint64_t stripes = graph.stripes().size();
    auto check = [&](int result) {
        if (result < 0)
            die(STATUS_FAILED, "Check the kernel's log, or lower the depth.", "%s: %s failed: %s",
                graph.stripes()[stripe.number].path().c_str(), hitchhike_backend(stripe.queue),
                strerror(-result));
        return static_cast<unsigned>(result);
    };

    unsigned staged = 0;
    auto submit = [&] {
        check(hitchhike_read(stripe.queue, stripe.files[which], stripe.requests.data(), staged));
        check(hitchhike_submit(stripe.queue));
        stripe.reads += std::exchange(staged, 0);
    };

    PageFinder finder(graph, frontier, stripe.number);
    for (unsigned pending = 0; !finder.done() || pending;) {
        for (unsigned room; !finder.done() && (room = stripe.room(pending));) {
            Group *group = acquire(stripe, !pending);
            if (!group)
                break;
            Page *buffer = group->memory;
            unsigned count = 0;
            for (room = std::min<size_t>(room, group->runs.size()); count < room && !finder.done(); count++) {
                Run &run = group->runs[count];
                finder.take(run);
                run.buffer = buffer;
                buffer += run.pages;
                stripe.requests[staged++] = {
                    .offset = run.first / stripes * page_bytes,
                    .buffer = run.buffer,
                    .length = static_cast<uint32_t>(run.pages * page_bytes),
                    .flags = 0,
                    .tag = reinterpret_cast<uintptr_t>(&run),
                };
            }
            group->unconsumed = count;
            stripe.pages += buffer - group->memory;
            pending += count;
            if (staged + stripe.group > stripe.batch)
                submit();
        }
        if (staged)
            submit();
        unsigned count =
            check(hitchhike_reap(stripe.queue, stripe.completions.data(), stripe.reap, pending));
        pending -= count;
        deliver(stripe, graph, count);
    }
}

// Returns null if no group is free.
Reader::Group *Reader::acquire(Stripe &stripe, bool wait) {
    std::unique_lock lock(mutex_);
    if (wait)
        stripe.freed.wait(lock, [&] { return !stripe.free.empty(); });
    if (stripe.free.empty())
        return nullptr;
    Group *group = stripe.free.back();
    stripe.free.pop_back();
    return group;
}

void Reader::deliver(Stripe &stripe, const Graph &graph, unsigned count) {
    uint64_t stripes = graph.stripes().size();
    std::unique_lock lock(mutex_);
    for (unsigned i = 0; i < count; i++) {
        int64_t result = stripe.completions[i].result;
        Run *run = reinterpret_cast<Run *>(stripe.completions[i].tag);
        if (uint64_t last = run->pages - 1; result != int64_t(run->pages * page_bytes)) {
            // The graph's last page need not be padded.
            uint64_t edges = last * page_edges + graph.edges_in(run->first + last * stripes);
            if (result < int64_t(edges * sizeof(Vertex)))
                fail_read(graph.stripes()[stripe.number].path(), run->first / stripes * page_bytes,
                          result);
        }
        ready_.push_back(run);
    }
    lock.unlock();
    delivered_.notify_all();
}

bool Reader::exchange(std::vector<Run *> &runs) {
    // Enough to make the lock cheap, and few enough to keep the buffers going round.
    constexpr uint64_t most_runs = 16;

    std::unique_lock lock(mutex_);
    for (Run *run : runs) {
        Stripe &stripe = *stripes_[run->stripe];
        if (Group &group = stripe.groups[run->group]; !--group.unconsumed) {
            stripe.free.push_back(&group);
            stripe.freed.notify_one();
        }
    }
    runs.clear();
    delivered_.wait(lock, [&] { return !ready_.empty() || !reading_; });
    // Oldest first, or a few reads left at the bottom would hold on to every group.
    auto end = ready_.begin() + std::min(most_runs, divide_up(ready_.size(), workers_));
    runs.assign(ready_.begin(), end);
    ready_.erase(ready_.begin(), end);
    return !runs.empty();
}

Reader::Description Reader::describe() const {
    const Stripe &stripe = *stripes_[0];
    unsigned merge = hitchhike_merge(stripe.queue);
    return {hitchhike_backend(stripe.queue), stripe.depth, merge, merge ? 0 : stripe.batch, stripe.reap};
}

Reader::Totals Reader::totals() const {
    Totals totals = {.active_ns = active_ns_};
    for (auto &stripe : stripes_) {
        totals.reads += stripe->reads;
        totals.pages += stripe->pages;
    }
    return totals;
}
