// SPDX-License-Identifier: MIT
// The errors that users see: a place and a cause, a remedy, and an exit status.
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>

[[gnu::format(printf, 1, 2)]] inline std::string text(const char *format, ...) {
    char buffer[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, sizeof(buffer), format, arguments);
    va_end(arguments);
    return buffer;
}

// The work failed: status 1.
struct Error : std::runtime_error {
    Error(const std::string &cause, const std::string &remedy, int status = 1)
        : std::runtime_error(cause + "\n  " + remedy), status(status) {}
    int status;
};

// An argument or a file is wrong: status 2.
struct InputError : Error {
    InputError(const std::string &cause, const std::string &remedy) : Error(cause, remedy, 2) {}
};

struct Changed : Error {
    explicit Changed(const std::string &path)
        : Error(path + ": it changed while it was being read", "Convert it again.") {}
};

inline std::string at_offset(const std::string &path, uint64_t offset, const std::string &cause) {
    return text("%s: offset %" PRIu64 ": %s", path.c_str(), offset, cause.c_str());
}

struct Damaged : InputError {
    Damaged(const std::string &path, uint64_t offset, const std::string &cause)
        : InputError(at_offset(path, offset, cause),
                     "The file is damaged or belongs to another graph. Copy or convert it again.") {}
};
