// SPDX-License-Identifier: MIT
#include "output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "error.h"
#include "layout.h"

namespace {

// Its contents cannot tell: an answer has two numbers a line, as an edge list does.
constexpr char answer_note[] = "answer";
constexpr char another_path[] = "Give --output another path.";

// Standard output or error, if that is what the path names. Else -1.
int standard_stream(const struct stat &named) {
    struct stat opened;
    for (int fd : {STDOUT_FILENO, STDERR_FILENO})
        if (!fstat(fd, &opened) && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
            return fd;
    return -1;
}

} // namespace

Output::Output(const std::string &path) : path_(path) {
    struct stat named;
    bool found = !stat(path.c_str(), &named);
    if (int fd = found ? standard_stream(named) : -1; fd >= 0)
        stream_.reset(fdopen(dup(fd), "w"));
    else if (found && (S_ISFIFO(named.st_mode) || S_ISCHR(named.st_mode)))
        stream_.reset(fopen(path.c_str(), "we"));
    else if (found && !S_ISREG(named.st_mode))
        throw InputError(path + ": not a regular file or a pipe", another_path);
    else
        open_file();
    if (!file_ && !stream_)
        throw InputError(path + ": " + strerror(errno), another_path);
}

void Output::open_file() {
    std::error_code missing;
    std::string real = std::filesystem::canonical(path_, missing);
    if (is_graph_file(path_) || is_graph_file(real))
        throw InputError(path_ + ": that is the name of one of a graph's files", another_path);
    file_.emplace(missing ? path_ : real, true);
    if (!exists(path_))
        return;
    // An empty one, as from mktemp, has nothing to lose.
    if (File old(path_); old.size() && old.note() != answer_note)
        throw InputError(path_ + " exists, and is not known to be an earlier answer",
                         "Remove it, or give --output another path.");
}

void Output::append(const std::string &line) {
    if (file_)
        file_->append(line.data(), line.size());
    else
        fputs(line.c_str(), stream_.get());
}

void Output::finish() {
    if (file_) {
        file_->sync();
        file_->set_note(answer_note);
        file_->publish();
    } else if (fflush(stream_.get()) || ferror(stream_.get())) {
        die(STATUS_FAILED, "Check where it goes.", "%s: cannot write: %m", path_.c_str());
    }
}
