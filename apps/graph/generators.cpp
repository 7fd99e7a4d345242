// SPDX-License-Identifier: MIT
// R-MAT and uniform graphs. Only integers are used, so a seed gives one graph on every machine.
#include "error.h"
#include "source.h"

namespace {

// Draws several of R-MAT's choices of a quadrant at once, by Walker's alias method. An outcome has
// that many bits of the source above as many of the destination.
class Quadrants {
public:
    static constexpr unsigned levels = 7;

    Quadrants() : table_(outcomes) {
        constexpr uint64_t percent[2][2] = {{57, 19}, {19, 5}}; // as in Graph500
        constexpr uint64_t mean = 100'000'000'000'000;          // 100 to the power of `levels`
        std::vector<uint64_t> weights(outcomes, outcomes);
        std::vector<uint32_t> light, heavy;
        for (uint32_t outcome = 0; outcome < outcomes; outcome++) {
            for (unsigned bit = 0; bit < levels; bit++)
                weights[outcome] *= percent[outcome >> (levels + bit) & 1][outcome >> bit & 1];
            (weights[outcome] < mean ? light : heavy).push_back(outcome);
            table_[outcome] = {0, outcome};
        }
        while (!light.empty()) {
            uint32_t small = light.back(), large = heavy.back();
            light.pop_back();
            table_[small] = {uint32_t((static_cast<__uint128_t>(weights[small]) << 32) / mean), large};
            if ((weights[large] -= mean - weights[small]) < mean) {
                heavy.pop_back();
                light.push_back(large);
            }
        }
    }

    uint32_t draw(uint64_t random) const {
        uint32_t outcome = random >> (64 - 2 * levels);
        return uint32_t(random) < table_[outcome].keep ? outcome : table_[outcome].alias;
    }

private:
    static constexpr uint32_t outcomes = 1 << 2 * levels;

    struct Entry {
        uint32_t keep, alias;
    };
    std::vector<Entry> table_;
};

void scan_rmat(unsigned scale, uint64_t edges, Random random, EdgeSink &sink) {
    constexpr unsigned levels = Quadrants::levels;
    const Quadrants quadrants;
    const Vertex mask = (Vertex{1} << scale) - 1;
    while (edges--) {
        Vertex source = 0, destination = 0;
        for (unsigned bits = 0; bits < scale; bits += levels) {
            uint32_t outcome = quadrants.draw(random.next());
            source = source << levels | outcome >> levels;
            destination = destination << levels | outcome % (1 << levels);
        }
        sink.add(source & mask, destination & mask);
    }
}

void scan_uniform(unsigned scale, uint64_t edges, Random random, EdgeSink &sink) {
    const Vertex mask = (Vertex{1} << scale) - 1;
    while (edges--) {
        uint64_t bits = random.next();
        sink.add(bits >> 32 & mask, bits & mask);
    }
}

} // namespace

Source generator(const std::string &name, uint64_t degree, uint64_t seed) {
    for (unsigned scale = 1; scale < 32; scale++) {
        auto scan = name == text("rmat%u", scale)   ? scan_rmat
                    : name == text("uran%u", scale) ? scan_uniform
                                                    : nullptr;
        if (scan)
            return {name, [=] { return Vertices(uint64_t{1} << scale); },
                    [=](const Vertices &, EdgeSink &sink) {
                        scan(scale, degree << scale, Random(Random(seed).next()), sink);
                    }};
    }
    throw InputError("unknown generator '" + name + "'",
                     "Give rmatN or uranN, for 2^N vertices with N from 1 to 31.");
}
