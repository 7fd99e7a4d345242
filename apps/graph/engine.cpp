// SPDX-License-Identifier: MIT
#include "engine.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "error.h"

namespace {

// What the budget sets aside for the program's code, and for each thread's stack and queue.
constexpr uint64_t program_bytes = 2 << 20, thread_bytes = 128 << 10;
constexpr uint64_t least_bin_bytes = 256, most_bin_bytes = 8192;
constexpr uint64_t most_registered_bytes = 1 << 30;

// The memory that io_uring will let this process register.
uint64_t lockable_bytes() {
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct capabilities[2] = {};
    rlimit limit;
    syscall(SYS_capget, &header, capabilities);
    if (capabilities[0].effective >> CAP_IPC_LOCK & 1 || getrlimit(RLIMIT_MEMLOCK, &limit))
        return UINT64_MAX;
    // Rings count too. Under a tiny limit, let the engines that register nothing have their due.
    return limit.rlim_cur < 1 << 20 ? UINT64_MAX : limit.rlim_cur / 4 * 3;
}

} // namespace

Engine::Shares::Shares(unsigned stripes, const Options &options) {
    uint64_t workers = options.workers, parts = 0;
    if (workers > 1) {
        bin_bits = std::min<unsigned>(std::bit_width(16 * workers - 1), 10);
        parts = workers << bin_bits;
    }
    uint64_t reserved = program_bytes + (workers + stripes) * thread_bytes;
    uint64_t least = reserved + parts * least_bin_bytes + stripes * run_bytes;
    if (options.budget < least)
        throw InputError(text("the budget is too small for %" PRIu64 " workers and %u stripes",
                              workers, stripes),
                         text("Give it %" PRIu64 " MiB or more.", divide_up(least, 1 << 20)));
    uint64_t spare = options.budget - least;
    if (parts)
        bin_bytes = std::min(least_bin_bytes + spare / 4 / parts, most_bin_bytes);

    // A full queue, and as much again with the workers. All engines get the same.
    uint64_t room = std::min(options.budget - reserved - parts * bin_bytes, lockable_bytes());
    uint64_t buffers = std::min(room / stripes, most_registered_bytes) / run_bytes;
    buffers = std::clamp<uint64_t>(buffers, 1, 2 * options.depth);
    reader = {options.engine, unsigned(std::min(options.depth, buffers)), unsigned(options.merge),
              unsigned(options.batch), unsigned(options.reap), unsigned(buffers)};
}

Engine::Engine(std::vector<const Graph *> graphs, const Options &options)
    : shares_(most_stripes(graphs), options), bin_locks_(size_t{1} << shares_.bin_bits),
      bin_memory_(options.workers), reader_(graphs, shares_.reader, options.workers),
      workers_(options.workers, true) {
    workers_.run(
        [&](unsigned worker) { bin_memory_[worker].resize(shares_.bin_bytes << shares_.bin_bits); });
}

uint64_t Engine::map_blocks(const VertexSet &set, const std::function<uint64_t(uint64_t)> &visit) {
    constexpr uint64_t chunk = 64;

    // The first blocks are done here: a small set is not worth waking the others for.
    uint64_t block = set.next_block(0), count = 0;
    for (uint64_t i = 0; i < chunk && block < set.blocks(); i++, block = set.next_block(block + 1))
        count += visit(block);
    if (block == set.blocks())
        return count;

    std::atomic<uint64_t> next = block, total = count;
    workers_.run([&](unsigned) {
        uint64_t mine = 0, used = 0;
        for (uint64_t first; (first = next.fetch_add(chunk)) < set.blocks();) {
            uint64_t end = std::min(first + chunk, set.blocks());
            for (used = set.next_block(std::max(used, first)); used < end;
                 used = set.next_block(used + 1))
                mine += visit(used);
        }
        total += mine;
    });
    return total;
}

void Engine::run_round(const Graph &graph, const VertexSet &frontier,
                       const std::function<uint64_t(unsigned)> &consume) {
    rounds_++;
    reader_.start(graph, frontier);
    workers_.run([&](unsigned worker) { edges_visited_ += consume(worker); });
    reader_.finish();
}
