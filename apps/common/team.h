// SPDX-License-Identifier: MIT
// Threads that live as long as the team does, and do one job at a time together.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

class Team {
public:
    // Each member calls it with its own number. It must not throw: one that fails calls die().
    using Job = std::function<void(unsigned)>;

    // With `caller_helps`, member 0 is whoever calls finish(), and has no thread of its own.
    Team(unsigned size, bool caller_helps);
    ~Team();

    unsigned size() const { return size_; }

    void start(Job job);
    // Returns when all have done the job.
    void finish();
    void run(Job job) {
        start(std::move(job));
        finish();
    }

    // For every member to call within a job. One runs `action` while the others wait.
    void meet(const std::function<void()> &action = [] {});

    // The CPU time of all members so far.
    uint64_t cpu_ns();

private:
    void serve(unsigned member);

    unsigned size_;
    bool caller_helps_;
    std::mutex mutex_;
    std::condition_variable started_, finished_;
    Job job_;
    uint64_t jobs_ = 0;
    size_t busy_ = 0;
    bool dismissed_ = false;
    pthread_barrier_t barrier_;
    std::vector<std::thread> threads_;
};
