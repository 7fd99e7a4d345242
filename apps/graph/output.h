// SPDX-License-Identifier: MIT
// Where --output goes: to a file that replaces nothing but an earlier answer, or down a stream.
#pragma once

#include <memory>
#include <optional>

#include "file.h"

class Output {
public:
    explicit Output(const std::string &path);

    void append(const std::string &line);
    void finish();

private:
    struct Close {
        void operator()(FILE *stream) const { fclose(stream); }
    };

    void open_file();

    std::string path_;
    std::optional<NewFile> file_;
    std::unique_ptr<FILE, Close> stream_;
};
