// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <hitchhike.h>
#include <rocksdb/utilities/object_registry.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <utility>

#include "hitchhike_rocksdb.h"

namespace hitchhike {
namespace {

using rocksdb::FSReadRequest;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// RocksDB 7 passes at most 32 requests a call. Longer calls go in parts.
constexpr unsigned kDepth = 64;
// A request's length has 32 bits. The rest of a longer one is read as after any short read.
constexpr size_t kLongestRead = 1 << 30;

struct CloseQueue {
    void operator()(hitchhike_queue *queue) const { hitchhike_close(queue); }
};
using Queue = std::unique_ptr<hitchhike_queue, CloseQueue>;

struct Backend {
    const char *name = nullptr; // once chosen, libhitchhike's own string
    bool has_ring = false;
};

// Opens a queue that suits the file, and leaves nothing attached to it.
IOStatus OpenQueue(Backend backend, int fd, const std::string &path, Queue *queue) {
    hitchhike_options options{};
    options.backend = backend.name;
    // A file is attached for one call, which is too short for registering it to pay.
    options.ring = backend.has_ring ? "registered_files=0" : nullptr;
    options.depth = options.merge = kDepth;
    options.max_files = 1;
    hitchhike_queue *opened;
    if (hitchhike_error error; hitchhike_open(&opened, fd, &options, &error))
        return IOStatus::NotSupported(path, std::string(error.cause) + ". " + error.remedy);
    queue->reset(opened);
    hitchhike_remove_file(opened, 0);
    return IOStatus::OK();
}

// A queue belongs to one thread, and lasts as long.
Queue &QueueOfThisThread(Backend backend) {
    thread_local std::map<const char *, Queue> queues;
    return queues[backend.name];
}

// A table that is open for direct reads.
class Table : public rocksdb::FSRandomAccessFile {
public:
    Table(std::string path, int fd, size_t alignment)
        : path_(std::move(path)), fd_(fd), alignment_(alignment) {}
    ~Table() override { close(fd_); }

    void set_backend(Backend backend) { backend_ = backend; }

    bool use_direct_io() const override { return true; }
    size_t GetRequiredBufferAlignment() const override { return alignment_; }
    IOStatus InvalidateCache(size_t, size_t) override { return IOStatus::OK(); }

    IOStatus Read(uint64_t offset, size_t length, const IOOptions &, rocksdb::Slice *result,
                  char *scratch, IODebugContext *) const override {
        *result = {scratch, 0};
        return ReadRest(offset, length, scratch, result);
    }

    IOStatus MultiRead(FSReadRequest *requests, size_t count, const IOOptions &,
                       IODebugContext *) override {
        Queue &queue = QueueOfThisThread(backend_);
        // Only for this call. Another thread may close the table at any time after it, and a
        // queue that kept the file would keep a deleted table's space too.
        int file = queue ? hitchhike_add_file(queue.get(), fd_) : 0;
        // This thread has no queue yet, or only a copy of its parent's from before a fork.
        if (!queue || file == -ECHILD) {
            queue.reset();
            if (IOStatus status = OpenQueue(backend_, fd_, path_, &queue); !status.ok())
                return status;
            file = hitchhike_add_file(queue.get(), fd_);
        }
        int result = file;
        for (size_t first = 0; first < count && result >= 0; first += kDepth)
            result = ReadTogether(queue.get(), file, requests + first,
                                  std::min<size_t>(count - first, kDepth));
        if (result >= 0)
            result = hitchhike_remove_file(queue.get(), file);
        if (result >= 0)
            return IOStatus::OK();
        // This waits for what is in flight, before the caller frees its buffers.
        queue.reset();
        return IOStatus::IOError(path_ + ": " + backend_.name + " failed", strerror(-result));
    }

private:
    // Returns a negative errno only if the queue itself fails.
    int ReadTogether(hitchhike_queue *queue, int file, FSReadRequest *requests, unsigned count) const {
        hitchhike_request reads[kDepth];
        hitchhike_completion completions[kDepth];
        unsigned tag = 0;
        do {
            reads[tag] = {requests[tag].offset, requests[tag].scratch,
                          static_cast<uint32_t>(std::min(requests[tag].len, kLongestRead)), 0, tag};
        } while (++tag < count);
        if (int result = hitchhike_read(queue, file, reads, count); result < 0)
            return result;
        while (count) {
            int reaped = hitchhike_reap(queue, completions, count, count);
            if (reaped < 0)
                return reaped;
            for (int i = 0; i < reaped; i++)
                Complete(requests[completions[i].tag], completions[i].result);
            count -= reaped;
        }
        return 0;
    }

    void Complete(FSReadRequest &request, int result) const {
        request.result = {request.scratch, static_cast<size_t>(std::max(result, 0))};
        if (request.result.size() == request.len) {
            if (!request.status.ok())
                request.status = IOStatus::OK();
        } else if (result >= 0 || result == -EINTR || result == -EAGAIN) {
            request.status = ReadRest(request.offset, request.len, request.scratch, &request.result);
        } else {
            request.status = ReadError(request.offset, request.len, -result);
        }
    }

    // Extends `result` to `length` bytes, or to the end of the file.
    IOStatus ReadRest(uint64_t offset, size_t length, char *scratch, rocksdb::Slice *result) const {
        // Only the end of the file makes a direct read return part of a block.
        for (size_t done; (done = result->size()) < length && done % alignment_ == 0;) {
            ssize_t got = pread(fd_, scratch + done, length - done, offset + done);
            if (got == 0)
                break;
            if (got > 0) {
                *result = {scratch, done + got};
            } else if (errno != EINTR) {
                *result = {scratch, 0};
                return ReadError(offset, length, errno);
            }
        }
        return IOStatus::OK();
    }

    IOStatus ReadError(uint64_t offset, size_t length, int code) const {
        return IOStatus::IOError(path_ + ": offset " + std::to_string(offset) + ": reading " +
                                     std::to_string(length) + " bytes failed",
                                 strerror(code));
    }

    std::string path_;
    int fd_;
    size_t alignment_;
    Backend backend_;
};

// The backend of each drive. It takes no lock, which a fork could leave held for ever.
class Drives {
public:
    ~Drives() {
        for (const Drive *drive = first_; drive;)
            delete std::exchange(drive, drive->next);
    }

    // Has no name if none was added.
    Backend find(dev_t device) const {
        for (const Drive *drive = first_; drive; drive = drive->next)
            if (drive->device == device)
                return drive->backend;
        return {};
    }

    void add(dev_t device, Backend backend) {
        auto *drive = new Drive{device, backend, first_};
        while (!first_.compare_exchange_weak(drive->next, drive)) {
        }
    }

private:
    struct Drive {
        dev_t device;
        Backend backend;
        const Drive *next;
    };
    std::atomic<const Drive *> first_ = nullptr;
};

struct Refusal {
    const rocksdb::FileSystem *by = nullptr;
    std::string path;
    IOStatus status;
};
thread_local Refusal last_refusal;

class FileSystem : public rocksdb::FileSystemWrapper {
public:
    explicit FileSystem(std::string backend)
        : FileSystemWrapper(Default()), wanted_(std::move(backend)) {}

    static const char *kClassName() { return "hitchhike"; }
    const char *Name() const override { return kClassName(); }

    IOStatus NewRandomAccessFile(const std::string &path, const rocksdb::FileOptions &options,
                                 std::unique_ptr<rocksdb::FSRandomAccessFile> *result,
                                 IODebugContext *debug) override {
        // RocksDB's own file gives the errors and the alignment that its callers expect, but does
        // not show its descriptor. Keeping it as well would double the open files.
        IOStatus status = target()->NewRandomAccessFile(path, options, result, debug);
        if (!status.ok())
            return status;
        if (!(*result)->use_direct_io())
            return RepeatRefusal(path);
        size_t alignment = (*result)->GetRequiredBufferAlignment();
        result->reset();

        int fd = open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC);
        if (fd < 0)
            return errno == ENOENT ? IOStatus::PathNotFound(path, strerror(ENOENT))
                                   : IOStatus::IOError(path, strerror(errno));
        auto table = std::make_unique<Table>(path, fd, alignment);
        status = ChooseBackend(fd, path, table.get());
        if (status.ok())
            *result = std::move(table);
        else
            last_refusal = {this, path, status};
        return status;
    }

    std::string backend_in_use() const { return latest_.load(); }

private:
    // When its first direct open fails, DB::Open tries a buffered one. If that works, it drops our
    // reason and reports that direct I/O is not supported.
    IOStatus RepeatRefusal(const std::string &path) {
        if (last_refusal.by != this || last_refusal.path != path)
            return IOStatus::OK();
        return std::exchange(last_refusal, {}).status;
    }

    // Once a drive, so that a backend which cannot work there fails DB::Open and not a lookup.
    IOStatus ChooseBackend(int fd, const std::string &path, Table *table) {
        if (wanted_ == "io_uring-fixed" || wanted_ == "nil")
            return IOStatus::NotSupported(wanted_ + " cannot fill RocksDB's buffers",
                                          "Choose another backend, such as 'io_uring'.");
        struct stat file;
        if (fstat(fd, &file))
            return IOStatus::IOError(path, strerror(errno));
        Backend backend = drives_.find(file.st_dev);
        if (!backend.name) {
            Queue trial;
            if (IOStatus status = OpenQueue({wanted_.c_str()}, fd, path, &trial); !status.ok())
                return status;
            backend = {hitchhike_backend(trial.get()), hitchhike_ring(trial.get()) != nullptr};
            drives_.add(file.st_dev, backend);
        }
        table->set_backend(backend);
        latest_ = backend.name;
        return IOStatus::OK();
    }

    const std::string wanted_;
    Drives drives_;
    std::atomic<const char *> latest_ = "";
};

[[maybe_unused]] const auto kFactory =
    rocksdb::ObjectLibrary::Default()->AddFactory<rocksdb::FileSystem>(
        rocksdb::ObjectLibrary::PatternEntry(FileSystem::kClassName()).AddSeparator("://"),
        [](const std::string &uri, std::unique_ptr<rocksdb::FileSystem> *owner, std::string *) {
            size_t separator = uri.find("://");
            *owner = std::make_unique<FileSystem>(
                separator == std::string::npos ? "auto" : uri.substr(separator + 3));
            return owner->get();
        });

} // namespace

std::shared_ptr<rocksdb::FileSystem> NewFileSystem(const std::string &backend) {
    return std::make_shared<FileSystem>(backend);
}

std::string BackendInUse(const rocksdb::FileSystem &file_system) {
    const FileSystem *ours = file_system.CheckedCast<FileSystem>();
    return ours ? ours->backend_in_use() : "";
}

} // namespace hitchhike
