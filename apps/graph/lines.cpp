// SPDX-License-Identifier: MIT
#include "lines.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "error.h"
#include "file.h"

namespace {

constexpr size_t longest_line = 1 << 20;

// What collections and spreadsheets hand out in place of text.
constexpr struct {
    size_t offset;
    std::string_view mark;
    const char *cause, *remedy;
} other_kinds[] = {
    {257, "ustar", "this is a tar archive", "Unpack it with 'tar xf', and convert the graph's own file."},
    {0, "BZh", "it is compressed with bzip2", "Unpack it with bunzip2, or a .tar.bz2 with 'tar xf'."},
    {0, "\xfd\x37zXZ", "it is compressed with xz", "Unpack it with unxz, or a .tar.xz with 'tar xf'."},
    {0, "\x28\xb5\x2f\xfd", "it is compressed with zstd", "Unpack it with unzstd."},
    {0, "\x04\x22\x4d\x18", "it is compressed with lz4", "Unpack it with unlz4."},
    {0, "7z\xbc\xaf", "this is a 7z archive", "Unpack it with '7z x'."},
    {0, "\x1f\x8b", "it is compressed with gzip twice", "Unpack it with gunzip."},
    {0, "PK\3\4", "this is a zip archive or a workbook", "Unpack it with unzip, or save the sheet as CSV."},
    {0, "\xd0\xcf\x11\xe0", "this is a workbook", "Save the sheet as CSV."},
    {0, "PAR1\x15", "this is a Parquet file", "Save it as CSV."},
    {0, "\xff\xfe", "the text is UTF-16", "Save it as UTF-8."},
    {0, "\xfe\xff", "the text is UTF-16", "Save it as UTF-8."},
};

bool parts_words(char letter) {
    return letter == ' ' || letter == '\t' || letter == ',' || letter == ';' || letter == '|' ||
           letter == '"';
}

} // namespace

Lines::Lines(const std::string &path) : path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_)
        throw InputError(path + ": " + strerror(errno), "Check the path.");
    gzbuffer(file_.get(), 1 << 17);
    refill();
    std::string_view head(buffer_.data(), filled_);
    // No text has a zero byte, so none is taken for a tar archive.
    bool binary = head.substr(0, 4096).find('\0') != head.npos;
    for (const auto &kind : other_kinds)
        if (kind.offset <= head.size() && head.substr(kind.offset).starts_with(kind.mark) &&
            (binary || !kind.offset))
            throw InputError(path + ": " + kind.cause, kind.remedy);
    if (binary)
        throw InputError(path + ": this is binary data or UTF-16, not an edge list in UTF-8",
                         "Save it as UTF-8 text. A Galois graph must be unpacked, and end in .gr.");
    if (head.starts_with("\xef\xbb\xbf"))
        used_ = 3;
}

bool Lines::next(std::string &line) {
    line.clear();
    number_++;
    while (used_ < filled_ || refill()) {
        char letter = buffer_[used_++];
        bool ends_crlf = previous_ == '\r' && letter == '\n';
        previous_ = letter;
        if (ends_crlf)
            continue;
        if (letter == '\n' || letter == '\r')
            return true;
        if (line.size() == longest_line)
            fail("the line is longer than 1 MiB",
                 "Write one edge a line. Adjacency lists, such as METIS's, are not read.");
        line += letter;
    }
    return !line.empty();
}

unsigned char Lines::peek() const {
    size_t place = used_ + (previous_ == '\r' && used_ < filled_ && buffer_[used_] == '\n');
    return place < filled_ ? buffer_[place] : 0;
}

void Lines::fail(const std::string &cause, const std::string &remedy) const {
    fail_line(path_, number_, cause, remedy);
}

bool Lines::refill() {
    int got = gzread(file_.get(), buffer_.data(), buffer_.size()), status;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO)
        fail_read(path_, gzoffset(file_.get()), -errno);
    if (status != Z_OK)
        throw Damaged(path_, gzoffset(file_.get()),
                      status == Z_BUF_ERROR ? "the gzip data ends early" : "bad gzip data");
    used_ = 0;
    filled_ = got;
    return got;
}

void fail_line(const std::string &path, uint64_t number, const std::string &cause,
               const std::string &remedy) {
    throw InputError(text("%s:%" PRIu64 ": %s", path.c_str(), number, cause.c_str()), remedy);
}

bool is_empty(const std::string &line) { return std::ranges::all_of(line, parts_words); }

bool is_comment(const std::string &line) {
    const char *place = line.c_str() + strspn(line.c_str(), " \t\"");
    if (*place != '#' && *place != '%')
        return false;
    // A spreadsheet's errors start with # too.
    for (const char *error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"})
        if (!strncasecmp(place, error, strlen(error)))
            return false;
    return true;
}

std::vector<std::string> words_of(const std::string &line) {
    std::vector<std::string> words(1);
    for (unsigned char letter : line) {
        // Beyond ASCII, as a no-break space.
        if (parts_words(letter) || strchr("#%:=", letter) || letter > 127)
            words.emplace_back();
        else
            words.back() += tolower(letter);
    }
    std::erase(words, "");
    return words;
}

bool whole_numbers(const std::string &line, std::vector<uint64_t> &numbers) {
    numbers.clear();
    for (const char *place = line.c_str(), *end = place + line.size();;) {
        while (parts_words(*place))
            place++;
        if (place == end || *place == '#')
            return true;
        auto [after, error] = std::from_chars(place, end, numbers.emplace_back());
        if (error != std::errc())
            return false;
        // As a spreadsheet or NumPy writes a whole number.
        place = *after == '.' ? after + 1 + strspn(after + 1, "0") : after;
        if (place != end && !parts_words(*place))
            return false;
    }
}

std::string excerpt(std::string line) {
    line.resize(std::min<size_t>(line.size(), 40));
    for (char &letter : line)
        if (!isprint(static_cast<unsigned char>(letter)))
            letter = letter == '\t' ? ' ' : '?';
    return "'" + line + "'";
}
