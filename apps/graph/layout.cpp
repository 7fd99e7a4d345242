// SPDX-License-Identifier: MIT
#include "layout.h"

#include <dirent.h>

#include <algorithm>

#include "error.h"
#include "file.h"

namespace {

bool all_exist(const std::vector<std::string> &paths) {
    return std::all_of(paths.begin(), paths.end(), exists);
}

} // namespace

bool is_graph_file(const std::string &path) {
    std::string unnumbered = path.substr(0, path.find_last_not_of("0123456789.") + 1);
    for (std::string kind : {".gr", ".tgr"})
        if (path.ends_with(kind + ".index") || path.ends_with(kind + ".seal") ||
            unnumbered.ends_with(kind + ".adj"))
            return true;
    return false;
}

Layout::Layout(const std::string &index, unsigned stripes, std::vector<std::string> folders)
    : stripes_(stripes), folders_(std::move(folders)) {
    if (!index.ends_with(".gr.index") && !index.ends_with(".tgr.index"))
        throw InputError(index + ": not the name of a graph's index",
                         "Give a path that ends in .gr.index. 'graph convert' makes such files.");
    stem_ = index.substr(0, index.rfind('.'));
    if (!stripes_ && folders_.size() > 1)
        stripes_ = folders_.size();
    if (stripes_ > max_stripes || (stripes_ && stripes_ < folders_.size()))
        throw InputError(text("%u stripes cannot go in %zu folders", stripes_, folders_.size()),
                         text("Have at least one stripe a folder, and at most %u.", max_stripes));
    if (folders_.empty())
        folders_.push_back(folder_of(index));
}

Layout Layout::transpose() const {
    Layout other = *this;
    other.stem_ = stem_.substr(0, stem_.rfind('.')) + (stem_.ends_with(".gr") ? ".tgr" : ".gr");
    return other;
}

std::string Layout::stripe(unsigned number, const std::string &set) const {
    return text("%s/%s.adj.%s%u", folders_[number % folders_.size()].c_str(),
                name_of(stem_).c_str(), set.c_str(), number);
}

std::vector<std::string> Layout::counted_set(unsigned count) const {
    std::vector<std::string> paths;
    for (unsigned number = 0; number < count; number++)
        paths.push_back(stripe(number, text("%u.", count)));
    return paths;
}

// The published data sets leave the count out of their names.
std::vector<std::string> Layout::published_set() const {
    std::vector<std::string> paths;
    while (paths.size() < max_stripes && exists(stripe(paths.size(), "")))
        paths.push_back(stripe(paths.size(), ""));
    return paths;
}

std::vector<std::string> Layout::stripes() const { return counted_set(std::max(stripes_, 1u)); }

bool Layout::complete() const { return all_exist(find_stripes(false)); }

std::vector<std::string> Layout::find_stripes(bool any) const {
    auto published = published_set();
    if (all_exist(stripes()))
        return stripes();
    if (!published.empty() && (!stripes_ || published.size() == stripes_))
        return published;
    if (stripes_ && !any)
        return stripes();
    // Failing a whole set, a partial one makes the error name the file that is missing.
    std::vector<std::string> partial;
    for (unsigned count = 1; count <= max_stripes; count++) {
        auto paths = counted_set(count);
        if (all_exist(paths))
            return paths;
        if (partial.empty() && std::any_of(paths.begin(), paths.end(), exists))
            partial = paths;
    }
    return !published.empty() ? published : !partial.empty() ? partial : stripes();
}

std::vector<std::string> Layout::all_stripes() const {
    std::string prefix = name_of(stem_) + ".adj.";
    std::vector<std::string> paths, folders = folders_;
    folders.push_back(folder_of(stem_));
    for (const auto &folder : folders) {
        DIR *listing = opendir(folder.c_str());
        if (!listing)
            continue;
        while (const dirent *entry = readdir(listing)) {
            std::string name = entry->d_name;
            if (name.starts_with(prefix) &&
                name.find_first_not_of("0123456789.", prefix.size()) == std::string::npos)
                paths.push_back(folder + "/" + name);
        }
        closedir(listing);
    }
    return paths;
}
