// SPDX-License-Identifier: MIT
// Files whose every failure names them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common.h"

bool exists(const std::string &path);
std::string folder_of(const std::string &path);
std::string name_of(const std::string &path);

// `result` is what a read returned in place of the bytes wanted: fewer, or a negative errno.
[[noreturn]] void fail_read(const std::string &path, uint64_t offset, int64_t result);

// A regular file, open for reading.
class File {
public:
    explicit File(std::string path, bool direct = false);
    File(File &&other) noexcept;
    ~File();

    int fd() const { return fd_; }
    const std::string &path() const { return path_; }
    uint64_t size() const { return size_; }

    // Throws unless the file has at least `least` bytes, and at most `most`.
    void expect_size(uint64_t least, uint64_t most) const;
    // Asks for `length` bytes, of which the last `spare` may lie past the end of the file.
    void read(uint64_t offset, void *buffer, size_t length, size_t spare = 0) const;

    // A few words in an extended attribute, which hold until the file changes. Without the
    // permission or the file system for that, a note is not kept. Empty if there is none.
    std::string note() const;
    void set_note(const std::string &note) const;

private:
    std::string path_, stamp_;
    int fd_;
    uint64_t size_;
};

// A file that appears under its name whole and synced, or not at all. No other process can write
// that name while this exists.
class NewFile {
public:
    NewFile(const std::string &path, bool replace)
        : path_(path), file_(new_file_open(path.c_str(), replace), new_file_close) {}

    const std::string &path() const { return path_; }

    void reserve(uint64_t size);
    void append(const void *data, size_t length);
    void sync();
    // Call sync() before these two.
    void set_note(const std::string &note);
    void publish() { new_file_publish(file_.get()); }

private:
    int fd() const { return new_file_fd(file_.get()); }
    void write(const void *data, size_t length);

    std::string path_, buffer_;
    std::unique_ptr<new_file, void (*)(new_file *)> file_;
    uint64_t written_ = 0;
};
