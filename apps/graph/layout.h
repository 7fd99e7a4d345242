// SPDX-License-Identifier: MIT
// What a graph's files are called, and which folders they are in.
#pragma once

#include <string>
#include <vector>

constexpr unsigned max_stripes = 64;

// Whether the name is that of an index, a seal or a stripe.
bool is_graph_file(const std::string &path);

class Layout {
public:
    // Stripe i is in folder i, cyclically; with no folders, beside the index. Zero stripes means
    // one for each of several folders, or else however many there are.
    explicit Layout(const std::string &index, unsigned stripes = 0,
                    std::vector<std::string> folders = {});

    // NAME.tgr for NAME.gr, and the reverse.
    Layout transpose() const;

    std::string index() const { return stem_ + ".index"; }
    std::string seal() const { return stem_ + ".seal"; }
    // The names of new stripes.
    std::vector<std::string> stripes() const;
    // Whether the stripes that were asked for are all there.
    bool complete() const;
    // The stripes to read: those asked for, unless `any` set will do in their absence.
    std::vector<std::string> find_stripes(bool any) const;
    // Every stripe that exists, whatever its set.
    std::vector<std::string> all_stripes() const;

private:
    std::string stripe(unsigned number, const std::string &set) const;
    std::vector<std::string> counted_set(unsigned count) const;
    std::vector<std::string> published_set() const;

    std::string stem_;
    unsigned stripes_;
    std::vector<std::string> folders_;
};
