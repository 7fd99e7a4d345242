// SPDX-License-Identifier: MIT
#include "file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "error.h"

namespace {

constexpr char note_attribute[] = "user.hitchhike.graph";

// A note starts with this, which any write changes.
std::string stamp_of(const struct stat &status) {
    return text("%jd %jd.%09ld ", intmax_t{status.st_size}, intmax_t{status.st_mtim.tv_sec},
                status.st_mtim.tv_nsec);
}

void store_note(int fd, const std::string &stamped) {
    if (!fsetxattr(fd, note_attribute, stamped.data(), stamped.size(), 0))
        fsync(fd);
}

} // namespace

bool exists(const std::string &path) { return access(path.c_str(), F_OK) == 0; }

std::string folder_of(const std::string &path) {
    size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, slash ? slash : 1);
}

std::string name_of(const std::string &path) { return path.substr(path.rfind('/') + 1); }

void fail_read(const std::string &path, uint64_t offset, int64_t result) {
    if (result < 0)
        die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: %s", at_offset(path, offset, "read failed").c_str(),
            strerror(-result));
    die(STATUS_FAILED, "Leave a graph's files alone while it is in use.", "%s",
        at_offset(path, offset + result, "the file has been cut short since it was opened").c_str());
}

File::File(std::string path, bool direct) : path_(std::move(path)) {
    // Without O_NONBLOCK, a FIFO would hang here instead of being refused below.
    fd_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd_ < 0)
        throw InputError(path_ + ": " + strerror(errno), "Check the path.");
    struct stat status;
    if (fstat(fd_, &status) || !S_ISREG(status.st_mode)) {
        close(fd_);
        throw InputError(path_ + ": not a regular file", "Give a file, not a folder or a pipe.");
    }
    size_ = status.st_size;
    stamp_ = stamp_of(status);
    if (fcntl(fd_, F_SETFL, direct ? O_DIRECT : 0)) {
        close(fd_);
        throw InputError(path_ + ": its file system has no direct I/O",
                         "Put the graph on ext4 or XFS.");
    }
    // Pages that a recent copy left dirty would miss the fast path.
    if (direct)
        fdatasync(fd_);
}

File::File(File &&other) noexcept
    : path_(std::move(other.path_)), stamp_(std::move(other.stamp_)),
      fd_(std::exchange(other.fd_, -1)), size_(other.size_) {}

File::~File() {
    if (fd_ >= 0)
        close(fd_);
}

void File::expect_size(uint64_t least, uint64_t most) const {
    if (size_ < least)
        throw Damaged(path_, size_, text("the file ends, but should have %" PRIu64 " bytes", least));
    if (size_ > most)
        throw Damaged(path_, least, text("the file should end, but has %" PRIu64 " bytes", size_));
}

void File::read(uint64_t offset, void *buffer, size_t length, size_t spare) const {
    for (size_t done = 0; done < length - spare;) {
        ssize_t got = pread(fd_, static_cast<char *>(buffer) + done, length - done, offset + done);
        if (got <= 0)
            fail_read(path_, offset + done, got ? -errno : 0);
        done += got;
    }
}

std::string File::note() const {
    char buffer[256];
    ssize_t length = fgetxattr(fd_, note_attribute, buffer, sizeof(buffer));
    std::string stamped(buffer, length > 0 ? length : 0);
    return stamped.starts_with(stamp_) ? stamped.substr(stamp_.size()) : "";
}

void File::set_note(const std::string &note) const { store_note(fd_, stamp_ + note); }

void NewFile::reserve(uint64_t size) {
    // Few extents, since a read that spans two misses the fast path.
    if (size && fallocate(fd(), 0, 0, size) && errno == ENOSPC)
        die(STATUS_FAILED, "Free some space, or use another drive.", "%s: no room for %" PRIu64 " bytes",
            path_.c_str(), size);
}

void NewFile::write(const void *data, size_t length) {
    write_at(fd(), path_.c_str(), data, length, written_);
    written_ += length;
}

void NewFile::append(const void *data, size_t length) {
    constexpr size_t buffered = 256 << 10;
    if (buffer_.size() + length > buffered) {
        write(buffer_.data(), buffer_.size());
        buffer_.clear();
    }
    if (length > buffered)
        write(data, length);
    else
        buffer_.append(static_cast<const char *>(data), length);
}

void NewFile::sync() {
    write(buffer_.data(), buffer_.size());
    buffer_.clear();
    flush_file(fd(), path_.c_str());
}

void NewFile::set_note(const std::string &note) {
    if (struct stat status; !fstat(fd(), &status))
        store_note(fd(), stamp_of(status) + note);
}
