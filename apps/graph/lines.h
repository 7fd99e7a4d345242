// SPDX-License-Identifier: MIT
// The lines of a text file, plain or gzipped, whichever way they end.
#pragma once

#include <zlib.h>

#include <memory>
#include <string>
#include <vector>

class Lines {
public:
    // Refuses a file that is no text, and says what it is.
    explicit Lines(const std::string &path);

    bool next(std::string &line);
    // The first letter of the next line, if that has been read already. Else zero.
    unsigned char peek() const;
    // Of the line that was read last, from 1.
    uint64_t number() const { return number_; }

    [[noreturn]] void fail(const std::string &cause, const std::string &remedy) const;

private:
    bool refill();

    std::string path_;
    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
    std::vector<char> buffer_ = std::vector<char>(1 << 18);
    size_t used_ = 0, filled_ = 0;
    uint64_t number_ = 0;
    char previous_ = 0;
};

[[noreturn]] void fail_line(const std::string &path, uint64_t number, const std::string &cause,
                            const std::string &remedy);

// What a spreadsheet makes of an empty line counts as one.
bool is_empty(const std::string &line);
bool is_comment(const std::string &line);
// In lower case, without the blanks, delimiters, quotes and comment marks between them.
std::vector<std::string> words_of(const std::string &line);
// The line's words, if they are all whole numbers.
bool whole_numbers(const std::string &line, std::vector<uint64_t> &numbers);
// The start of the line in quotes, for a message.
std::string excerpt(std::string line);
