#include "models/readers/trace_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"
#include "models/core/parameter.hpp"
#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/timestamp.hpp"
#include "models/readers/trace_links.hpp"

namespace isopleth {
namespace {

constexpr double longest_request = 1 << 27;
constexpr Seconds longest_trace = 3653 * day;

struct TraceFormat {
  const char* name;
  const char* arrival;
  const char* input;
  const char* output;
  /// Of an arrival that is a bare number; empty where they are published as dates.
  std::string_view unit;
  std::int32_t tokens_in_a_hash = 512;
  /// A column that tells it from a later format with the same names.
  const char* mark = nullptr;
};

constexpr auto formats = std::to_array<TraceFormat>({
    {"Vidur", "arrived_at", "num_prefill_tokens", "num_decode_tokens", "s"},
    {"Azure", "timestamp", "contexttokens", "generatedtokens", ""},
    {"Azure", "timestamp", "context_tokens", "generated_tokens", ""},
    {"BurstGPT", "timestamp", "request_tokens", "response_tokens", "s"},
    {"Bailian", "timestamp", "input_length", "output_length", "s", 16, "parent_chat_id"},
    {"Mooncake", "timestamp", "input_length", "output_length", "ms"},
});

KnownColumns known_columns() {
  KnownColumns known{.counts = {"total_tokens", "turn", "chat_id", "parent_chat_id"}};
  for (const TraceFormat& format : formats) {
    known.counts.insert(known.counts.end(), {format.input, format.output});
    known.others.emplace_back(format.arrival);
  }
  return known;
}

const TraceFormat& recognise(const StreamedTable& table) {
  std::vector<std::string> known;
  for (const TraceFormat& format : formats) {
    if (format.mark != nullptr && !index_named(table.columns, format.mark)) continue;
    if (index_named(table.columns, format.input) && index_named(table.columns, format.output))
      return format;
    known.push_back(
        fmt::format("{}, {}, {} ({})", format.arrival, format.input, format.output, format.name));
  }
  throw InputError("its columns ({}) are not those of a known trace; name them {}",
                   join(names_of(table.columns), ", "), join(known, "; or "));
}

/// Each hour of a column of dates stands for all of its rows.
DateOrder order_in(const StreamedTable& table, std::size_t column) {
  std::set<std::string, std::less<>> hours;
  table.for_each_row([&](const Table::Row& row) {
    const std::string_view cell = row.cells[column];
    const std::string_view hour = cell.substr(0, cell.find(':') + 1);
    if (!hours.contains(hour)) hours.emplace(hour);
  });
  return order_of({hours.begin(), hours.end()});
}

class TraceReader {
 public:
  explicit TraceReader(const StreamedTable& table)
      : table_(table),
        format_(recognise(table)),
        arrival_(column(format_.arrival)),
        hashes_(column("hash_ids")),
        chat_(column("chat_id")),
        parent_(column("parent_chat_id")),
        turn_(parent_ ? column("turn") : std::nullopt),
        input_(column(format_.input).value_or(0)),
        output_(column(format_.output).value_or(0)),
        trace_{.format = format_.name,
               .prefix_block_tokens = format_.tokens_in_a_hash,
               .has_arrivals = arrival_.has_value()} {
    check_columns();
    if (table.rows > most_trace_rows)
      throw InputError("it has over {}, the limit for a trace", counted(most_trace_rows, "row"));
    rows_.requests.reserve(table.rows);
    rows_.lines.reserve(table.rows);
    if (parent_) conversations_.reserve(table.rows);
    if (turn_) turns_.reserve(table.rows);
  }

  void add(const Table::Row& row) {
    Request request{.input = whole_number(row, input_), .output = whole_number(row, output_)};
    if (request.input == 0 || request.output == 0) {
      ++trace_.failed_rows;
      return;
    }

    if (arrival_) request.arrival = arrival(row.cells[*arrival_], *arrival_);
    if (hashes_) add_blocks(row.cells[*hashes_], request);
    if (chat_ && parent_) conversations_.add(row.cells[*chat_], row.cells[*parent_]);
    if (turn_)
      turns_.push_back(
          row.cells[*turn_].empty() ? 0 : static_cast<std::uint32_t>(whole_number(row, *turn_)));
    rows_.requests.push_back(request);
    rows_.lines.push_back(static_cast<std::uint32_t>(row.line));
  }

  Trace finish() && {
    std::vector<Request>& requests = rows_.requests;
    if (requests.empty()) throw InputError("it has no request with both input and output tokens");
    blocks_ = {};
    std::vector<std::uint32_t> order = rows_.sort_by_arrival(std::exchange(turns_, {}));
    trace_.orphans = std::move(conversations_).link(rows_, std::move(order));

    const Seconds start = requests.front().arrival;
    const Seconds span = requests.back().arrival - start;
    if (!(span < longest_trace))
      throw InputError("its arrivals span over ten years; check their unit and their dates");
    trace_.rate = span > 0 ? real(std::ssize(requests) - 1) / span : unbounded;
    for (Request& request : requests)
      request.arrival = trace_.rate < unbounded ? (request.arrival - start) * trace_.rate : 0;
    trace_.set_rows(std::move(rows_));
    return std::move(trace_);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const {
    return index_named(table_.columns, name);
  }

  void check_columns() const {
    if (parent_ && !chat_)
      throw InputError("it has a parent_chat_id, but no chat_id to find the parents by; add one");
    for (const Table::Column& column : table_.columns) {
      if (!arrival_ && (column.name.starts_with("time") || column.name.starts_with("arriv")))
        throw InputError(
            R"(if {} holds the arrivals, name it "{} [s]" or with another unit; if not, remove it)",
            column.header, format_.arrival);
      const bool is_length = column.name == format_.input || column.name == format_.output;
      if (is_length && !column.unit.empty() && lower_case(column.unit) != "tokens")
        throw InputError("{} must count single tokens, and have no other unit", column.header);
    }
  }

  [[nodiscard]] std::int32_t whole_number(const Table::Row& row, std::size_t column) const {
    const std::string& cell = row.cells[column];
    std::uint32_t plain = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), plain);
    if (error == std::errc{} && end == cell.data() + cell.size() && plain <= longest_request)
      return static_cast<std::int32_t>(plain);
    const Parameter length{.name = table_.columns[column].header,
                           .kind = Kind::integer,
                           .minimum = 0,
                           .maximum = longest_request};
    return static_cast<std::int32_t>(parse_value(length, cell));
  }

  Seconds arrival(const std::string& cell, std::size_t place) {
    const Table::Column& column = table_.columns[place];
    const std::optional<double> number = parse_number(cell);
    const bool is_date = !number && cell.find(':') != std::string::npos;
    if (rows_.requests.empty()) are_dates_ = is_date;
    if (is_date != are_dates_)
      throw InputError("{} = \"{}\" is unlike the rows before; give all dates or all numbers",
                       column.header, cell);
    return at(column.header, [&] {
      if (number && column.unit.empty()) return *number * usual_unit(*number);
      if (!is_date) return parse_quantity(column.with_unit(cell), "s");
      // Seconds since 1970 would leave a double too few digits for the fraction.
      const Timestamp time = timestamp(cell, place);
      if (rows_.requests.empty()) first_second_ = time.second;
      return real(time.second - first_second_) + time.fraction;
    });
  }

  /// The first date that starts with a day or a month has the whole column searched for which.
  Timestamp timestamp(const std::string& cell, std::size_t column) {
    if (!knows_date_order_ && cell.find_first_not_of("0123456789") <= 2) {
      timestamps_ = TimestampReader(order_in(table_, column));
      knows_date_order_ = true;
    }
    return timestamps_.read(cell);
  }

  /// The first arrival must not look like a clock that counts in another unit.
  [[nodiscard]] Seconds usual_unit(double number) const {
    const bool is_in_ms = format_.unit == "ms";
    const bool is_like_days_since_1900 = format_.unit.empty() && number > 4e4 && number < 6e4;
    const bool is_like_another_since_1970 =
        is_in_ms ? (number > 1e9 && number < 4e9) || number > 1e14 : number > 1e11;
    if (rows_.requests.empty() && (is_like_days_since_1900 || is_like_another_since_1970))
      throw InputError(
          R"({} looks like a clock in another unit; put the unit in the header, as in "{} [{}]")",
          number, format_.arrival, is_like_days_since_1900 ? "d" : (is_in_ms ? "s" : "ms"));
    return is_in_ms ? millisecond : 1;
  }

  void add_blocks(std::string_view cell, Request& request) {
    const auto whole = static_cast<std::uint32_t>(request.input / format_.tokens_in_a_hash);
    const auto is_mark = [](char c) { return c == ',' || c == ' ' || c == '[' || c == ']'; };
    request.first_block = static_cast<std::uint32_t>(rows_.prefix_blocks.size());
    std::size_t hashes = 0;
    std::uint32_t block = 0;
    for (const char* next = cell.data(); next != cell.end();) {
      const char* start = std::find_if_not(next, cell.end(), is_mark);
      next = std::find_if(start, cell.end(), is_mark);
      if (start == next || ++hashes > whole) continue;
      block = blocks_.number_of(block, {start, next});
      rows_.prefix_blocks.push_back(block);
      ++request.blocks;
    }
    if (hashes > whole + 1) {
      throw InputError("{} hash_ids are too many for {} tokens; each must stand for {} tokens",
                       hashes, request.input, format_.tokens_in_a_hash);
    }
    if (hashes > 0 && hashes < whole) ++trace_.rows_short_of_hashes;
    if (rows_.prefix_blocks.size() > most_trace_hashes)
      throw InputError("the trace has over {}, the limit", counted(most_trace_hashes, "hash_id"));
  }

  const StreamedTable& table_;
  const TraceFormat& format_;
  std::optional<std::size_t> arrival_, hashes_, chat_, parent_, turn_;
  std::size_t input_, output_;

  Trace trace_;
  TraceRows rows_;
  std::vector<std::uint32_t> turns_;
  BlockNumbers blocks_;
  Conversations conversations_;
  bool are_dates_ = false;
  bool knows_date_order_ = false;
  TimestampReader timestamps_{DateOrder::day_first};
  std::int64_t first_second_ = 0;
};

}  // namespace

Trace read_trace(const StreamedFile& file) {
  const StreamedTable table = stream_rows(file, known_columns());
  TraceReader reader = at(file.origin, [&] { return TraceReader(table); });
  table.for_each_row(
      [&](const Table::Row& row) { at_line(file.origin, row.line, [&] { reader.add(row); }); });
  return at(file.origin, [&] { return std::move(reader).finish(); });
}

}  // namespace isopleth
