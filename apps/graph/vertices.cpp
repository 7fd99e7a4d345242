// SPDX-License-Identifier: MIT
#include "vertices.h"

#include <algorithm>

namespace {

// Ids stay as they are if they make no more vertices than this, or than so many for each id in use.
constexpr uint64_t few_vertices = 1 << 16, most_vertices_an_id = 4;

} // namespace

std::optional<Vertex> Vertices::find(uint64_t id) const {
    uint64_t place = ids_ ? std::ranges::lower_bound(*ids_, id) - ids_->begin() : id - from_one_;
    if (place < count_ && this->id(place) == id)
        return place;
    return std::nullopt;
}

void IdSet::add(uint64_t id) {
    highest_ = std::max(highest_, id);
    if (fits_bitmap(id))
        return add_low(id);
    high_.push_back(id);
    if (high_.size() > 2 * sorted_ + 4096)
        tidy();
}

void IdSet::add_low(uint64_t id) {
    low_count_ += !low_[id];
    low_[id] = true;
}

// Drops repeats, and lets the bitmap grow to the size that a list of its ids would have.
void IdSet::tidy() {
    std::sort(high_.begin() + sorted_, high_.end());
    std::inplace_merge(high_.begin(), high_.begin() + sorted_, high_.end());
    high_.erase(std::unique(high_.begin(), high_.end()), high_.end());

    low_.resize(64 * (low_count_ + high_.size()));
    auto moved = high_.begin();
    while (moved != high_.end() && fits_bitmap(*moved))
        add_low(*moved++);
    high_.erase(high_.begin(), moved);
    sorted_ = high_.size();
}

uint64_t IdSet::count() {
    tidy();
    return low_count_ + high_.size();
}

Vertices IdSet::vertices(uint64_t stated, bool from_one) {
    uint64_t used = count(), most = std::clamp(most_vertices_an_id * used, few_vertices, max_vertices);
    from_one = from_one && !low_[0];
    if (highest_ < most && stated <= most)
        return Vertices(std::max(highest_ + !from_one, stated), from_one);
    std::vector<uint64_t> ids;
    ids.reserve(used);
    for (uint64_t id = 0; id < low_.size(); id++)
        if (low_[id])
            ids.push_back(id);
    ids.insert(ids.end(), high_.begin(), high_.end());
    return Vertices(std::move(ids));
}
