// SPDX-License-Identifier: MIT
#include "team.h"

#include <system_error>

#include "common.h"

Team::Team(unsigned size, bool caller_helps) : size_(size), caller_helps_(caller_helps) {
    pthread_barrier_init(&barrier_, nullptr, size);
    try {
        for (unsigned member = caller_helps; member < size; member++)
            threads_.emplace_back(&Team::serve, this, member);
    } catch (const std::system_error &error) {
        die(STATUS_REFUSED, "Use fewer threads, or raise 'ulimit -u'.", "cannot start %u threads: %s",
            size, error.what());
    }
}

Team::~Team() {
    {
        std::lock_guard lock(mutex_);
        dismissed_ = true;
    }
    started_.notify_all();
    for (auto &thread : threads_)
        thread.join();
    pthread_barrier_destroy(&barrier_);
}

void Team::start(Job job) {
    {
        std::lock_guard lock(mutex_);
        job_ = std::move(job);
        busy_ = threads_.size();
        jobs_++;
    }
    started_.notify_all();
}

void Team::finish() {
    if (caller_helps_)
        job_(0);
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return !busy_; });
}

void Team::meet(const std::function<void()> &action) {
    if (pthread_barrier_wait(&barrier_) == PTHREAD_BARRIER_SERIAL_THREAD)
        action();
    pthread_barrier_wait(&barrier_);
}

void Team::serve(unsigned member) {
    std::unique_lock lock(mutex_);
    for (uint64_t done = 0;; done++) {
        started_.wait(lock, [&] { return jobs_ > done || dismissed_; });
        if (jobs_ == done)
            return;
        lock.unlock();
        job_(member);
        lock.lock();
        if (!--busy_)
            finished_.notify_one();
    }
}

uint64_t Team::cpu_ns() {
    uint64_t total = caller_helps_ ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    for (auto &thread : threads_)
        if (clockid_t clock; !pthread_getcpuclockid(thread.native_handle(), &clock))
            total += clock_ns(clock);
    return total;
}
