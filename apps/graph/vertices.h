// SPDX-License-Identifier: MIT
// A graph's vertices: numbered from 0 without gaps inside, and known by the user's ids outside.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

using Vertex = uint32_t;

constexpr uint64_t max_vertices = UINT32_MAX;

// Cheap to copy.
class Vertices {
public:
    // The ids count up from 0, or from 1.
    explicit Vertices(uint64_t count = 0, bool from_one = false) : count_(count), from_one_(from_one) {}
    // The ids are in rising order.
    explicit Vertices(std::vector<uint64_t> ids)
        : count_(ids.size()), ids_(std::make_shared<std::vector<uint64_t>>(std::move(ids))) {}

    Vertex count() const { return count_; }
    bool from_one() const { return from_one_; }
    bool renumbered() const { return ids_ != nullptr; }
    // Empty unless they are renumbered.
    std::span<const uint64_t> ids() const { return ids_ ? *ids_ : std::span<const uint64_t>(); }

    uint64_t id(Vertex vertex) const { return ids_ ? (*ids_)[vertex] : uint64_t{vertex} + from_one_; }
    std::optional<Vertex> find(uint64_t id) const;

private:
    Vertex count_;
    bool from_one_ = false;
    std::shared_ptr<const std::vector<uint64_t>> ids_;
};

// The distinct ids of an edge list, in memory that follows their number and not their size.
class IdSet {
public:
    void add(uint64_t id);
    uint64_t count();
    // Renumbered, if most numbers up to the highest id are unused. count() is 1 to max_vertices.
    // The file may state more vertices than its edges name, and that they are numbered from 1.
    Vertices vertices(uint64_t stated, bool from_one);

private:
    bool fits_bitmap(uint64_t id) const { return id < low_.size(); }
    void add_low(uint64_t id);
    void tidy();

    // Nearly all ids of a usual graph end up in the bitmap, and so are never sorted.
    std::vector<bool> low_;
    std::vector<uint64_t> high_;
    uint64_t low_count_ = 0, highest_ = 0;
    size_t sorted_ = 0; // at the front of high_, and distinct
};
