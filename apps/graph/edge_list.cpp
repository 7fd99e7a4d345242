// SPDX-License-Identifier: MIT
// Edge lists as text, plain or gzipped: two vertex ids a line, and perhaps more columns.
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "error.h"
#include "heading.h"
#include "source.h"

namespace {

// The lines of a file, whichever way they end.
class Lines {
public:
    explicit Lines(const std::string &path) : path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose) {
        if (!file_)
            throw InputError(path + ": " + strerror(errno), "Check the path.");
        gzbuffer(file_.get(), 1 << 17);
        refill();
        std::string_view head(buffer_.data(), filled_);
        if (head.starts_with("\xef\xbb\xbf"))
            used_ = 3;
        if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"))
            throw InputError(path + ": the text is UTF-16", "Save it as UTF-8.");
    }

    bool next(std::string &line) {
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
            if (line.size() == longest)
                fail("the line is longer than 1 MiB", "Write one edge a line.");
            line += letter;
        }
        return !line.empty();
    }

    // The first letter of the next line, if that has been read already. Else zero.
    unsigned char peek() const {
        size_t place = used_ + (previous_ == '\r' && used_ < filled_ && buffer_[used_] == '\n');
        return place < filled_ ? buffer_[place] : 0;
    }

    [[noreturn]] void fail(const std::string &cause, const std::string &remedy) const {
        throw InputError(text("%s:%" PRIu64 ": %s", path_.c_str(), number_, cause.c_str()), remedy);
    }

private:
    static constexpr size_t longest = 1 << 20;

    bool refill() {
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

    std::string path_;
    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
    std::vector<char> buffer_ = std::vector<char>(1 << 18);
    size_t used_ = 0, filled_ = 0;
    uint64_t number_ = 0;
    char previous_ = 0;
};

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool is_delimiter(char letter) { return letter == ',' || letter == ';' || letter == '|'; }

const char *skip_blanks(const char *place) {
    while (is_blank(*place))
        place++;
    return place;
}

// Reads a column and moves to the next.
bool parse_id(const char *&place, const char *line_end, uint64_t &id) {
    bool quoted = *place == '"';
    auto [end, error] = std::from_chars(place + quoted, line_end, id);
    if (error != std::errc())
        return false;
    if (*end == '.' || *end == 'e' || *end == 'E') {
        // As NumPy writes whole numbers by default. From 2^53 on, two ids may have become one.
        char *after;
        double value = strtod(place + quoted, &after);
        if (value != std::floor(value) || value >= 0x1p53)
            return false;
        id = value;
        end = after;
    }
    if (quoted && *end++ != '"')
        return false;
    if (*end && !is_blank(*end) && !is_delimiter(*end) && *end != '#')
        return false;
    end = skip_blanks(end);
    place = skip_blanks(end + is_delimiter(*end));
    return true;
}

struct IdPair {
    uint64_t source, destination;
};

std::optional<uint64_t> parse_field(const std::vector<std::string> &fields, size_t column) {
    if (column >= fields.size())
        return std::nullopt;
    const char *place = fields[column].c_str(), *end = place + fields[column].size();
    if (uint64_t id; parse_id(place, end, id) && place == end)
        return id;
    return std::nullopt;
}

// The first two columns, with any delimiter between them.
std::optional<IdPair> parse_front(const std::string &line) {
    const char *place = skip_blanks(line.c_str()), *end = line.c_str() + line.size();
    if (IdPair ids; parse_id(place, end, ids.source) && parse_id(place, end, ids.destination))
        return ids;
    return std::nullopt;
}

bool starts_with_any(const char *place, std::initializer_list<const char *> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](const char *word) { return !strncasecmp(place, word, strlen(word)); });
}

bool is_comment(const char *place) {
    // A spreadsheet's errors start with # too.
    return (*place == '#' || *place == '%') &&
           !starts_with_any(place, {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"});
}

std::string printable(std::string line) {
    line.resize(std::min<size_t>(line.size(), 40));
    for (char &letter : line)
        if (!isprint(static_cast<unsigned char>(letter)))
            letter = is_blank(letter) ? ' ' : '?';
    return line;
}

class EdgeList {
public:
    EdgeList(const std::string &path, std::optional<Columns> columns) : lines_(path), columns_(columns) {}

    std::optional<IdPair> next() {
        while (lines_.next(line_)) {
            if (line_.starts_with("%%MatrixMarket"))
                lines_.fail("this is a Matrix Market file, whose line of sizes would pass for an edge",
                            "Remove its head, up to and including that line.");
            if (line_.find_first_not_of(" \t,;\"") == std::string::npos)
                continue;
            if (is_comment(skip_blanks(line_.c_str())))
                comment_ = line_;
            else if (!delimiter_ && headings_.size() < most_headings && !passes_for_edge() &&
                     is_heading(line_))
                headings_.push_back(line_);
            else
                return parse_row();
        }
        return std::nullopt;
    }

    // Blames the edge that was read last.
    [[noreturn]] void fail(const std::string &cause, const std::string &remedy) const {
        lines_.fail("'" + printable(line_) + "' " + cause, remedy);
    }

private:
    static constexpr size_t most_headings = 100;

    // pandas' heading over nameless columns is an indented "0 1" above rows that are not indented.
    bool passes_for_edge() const {
        return parse_front(line_) && !(line_.starts_with("\t0\t1") && isdigit(lines_.peek()));
    }

    void settle_columns() {
        std::string heading = pick_heading(headings_, line_);
        delimiter_ = row_delimiter(heading, line_);
        if (!columns_ && heading.empty())
            columns_ = columns_by_comment(comment_, line_).value_or(Columns{});
        if (!columns_)
            columns_ = columns_by_heading(heading, line_);
        if (!columns_)
            lines_.fail("the heading '" + printable(heading) +
                            "' leaves open which columns are the source and the destination",
                        "Give their places, as in --columns 2,3, or call them source and target.");
    }

    IdPair parse_row() {
        if (!delimiter_)
            settle_columns();
        if (*columns_ == Columns{}) {
            if (auto ids = parse_front(line_))
                return *ids;
        } else {
            auto fields = split_fields(line_, delimiter_);
            auto source = parse_field(fields, columns_->source);
            auto destination = parse_field(fields, columns_->destination);
            if (source && destination)
                return {*source, *destination};
        }
        fail("is not an edge", text("Columns %zu and %zu must be whole numbers below 2^64, with spaces, "
                                    "a tab or a comma between.",
                                    columns_->source + 1, columns_->destination + 1));
    }

    Lines lines_;
    std::string line_, comment_;
    std::vector<std::string> headings_;
    std::optional<Columns> columns_;
    char delimiter_ = 0; // known from the first row on
};

Vertices find_vertices(const std::string &path, const Options &options) {
    if (options.vertices)
        return Vertices(options.vertices);
    IdSet ids;
    for (EdgeList list(path, options.columns); auto edge = list.next();) {
        ids.add(edge->source);
        ids.add(edge->destination);
    }
    if (!ids.count())
        throw InputError(path + ": there are no edges in it", "Write one a line, as two vertex numbers.");
    if (ids.count() > max_vertices)
        throw InputError(path + ": it has 2^32 vertices or more", "The format cannot hold this graph.");
    return ids.vertices();
}

void scan_edge_list(const std::string &path, const Options &options, const Vertices &vertices,
                    EdgeSink &sink) {
    for (EdgeList list(path, options.columns); auto edge = list.next();) {
        auto source = vertices.find(edge->source), destination = vertices.find(edge->destination);
        if (source && destination)
            sink.add(*source, *destination);
        else if (options.vertices)
            list.fail(text("has a vertex above %" PRIu64, options.vertices - 1),
                      "Raise --vertices, or leave it out.");
        else
            throw Changed(path);
    }
}

} // namespace

Source edge_list(const std::string &path, const Options &options) {
    File regular(path); // A pipe could not be read twice.
    return {path, [=] { return find_vertices(path, options); },
            [=](const Vertices &vertices, EdgeSink &sink) {
                scan_edge_list(path, options, vertices, sink);
            }};
}
