// SPDX-License-Identifier: MIT
// Bad input, as an exception: 'graph stripe' recovers from some. main() hands the rest to die().
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "common.h"

[[gnu::format(printf, 1, 2)]] inline std::string text(const char *format, ...) {
    char buffer[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, sizeof(buffer), format, arguments);
    va_end(arguments);
    return buffer;
}

struct InputError : std::runtime_error {
    InputError(const std::string &cause, const std::string &remedy)
        : std::runtime_error(cause), remedy(remedy) {}
    std::string remedy;
};

[[noreturn]] inline void fail_changed(const std::string &path) {
    die(STATUS_FAILED, "Convert it again.", "%s: it changed while it was being read", path.c_str());
}

inline std::string at_offset(const std::string &path, uint64_t offset, const std::string &cause) {
    return text("%s: offset %" PRIu64 ": %s", path.c_str(), offset, cause.c_str());
}

struct Damaged : InputError {
    Damaged(const std::string &path, uint64_t offset, const std::string &cause)
        : InputError(at_offset(path, offset, cause),
                     "The file is damaged or belongs to another graph. Copy or convert it again.") {}
};
