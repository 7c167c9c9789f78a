#include "models/readers/nccl_log.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "models/core/error.hpp"
#include "models/core/median.hpp"
#include "models/core/text.hpp"
#include "models/readers/nccl_programs.hpp"

namespace isopleth {
namespace {

using Words = std::vector<std::string>;

/// Below this a message costs only latency; above the other, nearly only bandwidth.
constexpr Bytes small_message = 4096;
constexpr Bytes large_message = 64e6;

Bytes element_size(const std::string& type) {
  if (type == "double" || type.ends_with("64")) return 8;
  if (type == "half" || type.ends_with("16")) return 2;
  return type.ends_with("int8") || type.starts_with("f8") ? 1 : 4;
}

bool is_type(const std::string& word) {
  constexpr std::array types = {"float",  "half",   "double",   "bfloat16", "int8",
                                "uint8",  "int32",  "uint32",   "int64",    "uint64",
                                "f8e4m3", "f8e5m2", "fp8_e4m3", "fp8_e5m2"};
  return index_of(types, word).has_value();
}

/// Where "size count type" starts, after whatever a launcher put first.
std::optional<std::size_t> start_of_row(const Words& words) {
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    if (is_type(words[i + 2]) && parse_number(words[i]) && parse_number(words[i + 1])) return i;
  }
  return std::nullopt;
}

/// Where each "time algbw busbw error" starts: out of place, and then in place. Only the bandwidths
/// always have decimals, and the error has none, which tells them from the columns between.
std::vector<std::size_t> starts_of_results(const Words& row) {
  const auto has_decimals = [&](std::size_t i) { return row[i].find('.') != std::string::npos; };
  const auto is_bandwidth = [&](std::size_t i) { return has_decimals(i) && parse_number(row[i]); };
  std::vector<std::size_t> starts;
  for (std::size_t i = 3; i + 3 < row.size(); ++i) {
    if (parse_number(row[i]) && is_bandwidth(i + 1) && is_bandwidth(i + 2) && !has_decimals(i + 3))
      starts.push_back(i);
  }
  return starts;
}

/// "size count type [redop] [root]", and then its results.
NcclTiming read_timing(const Words& row, const std::vector<std::size_t>& results) {
  const auto number = [&](std::size_t i) { return parse_number(row[i]).value_or(-1); };
  const auto is_checked = [&](std::size_t result) { return row[result + 3] != "N/A"; };
  const std::size_t first = results.front();
  return {
      .size = number(0),
      .time = number(first) * microsecond,
      .algorithm_bandwidth = number(first + 1),
      .bus_bandwidth = number(first + 2),
      .shows_reduction =
          index_of(std::array{"sum", "prod", "min", "max", "avg", "mulsum"}, row[3]).has_value(),
      .has_root = number(std::min<std::size_t>(first - 1, 4)) >= 0,
      .counts_by_rank = number(0) > number(1) * element_size(row[2]),
      .checks_in_place = is_checked(first) && results.size() > 1
                             ? std::optional(is_checked(results[1]))
                             : std::nullopt};
}

/// Without NCCL's own message, "host:pid:thread [device] NCCL INFO ...", which runs to the end of
/// the line, and without mpirun's tags, "[1,0]<stdout>:", of which a row may have several.
Words table_words(const LogLine& line) {
  const std::size_t message = std::min(line.text.find(" NCCL INFO"), line.text.find(" NCCL WARN"));
  std::string text = line.text.substr(0, message);
  for (int word = 0; word < 2 && message != std::string::npos; ++word)
    text.resize(text.find(' ') == std::string::npos ? 0 : text.rfind(' '));
  constexpr std::string_view tag = "]<stdout>:";
  for (std::size_t end = text.find(tag); end != std::string::npos; end = text.find(tag)) {
    const std::size_t start = std::min(text.rfind('[', end), end);
    text.replace(start, end + tag.size() - start, " ");
  }
  return split(text, " #:|");
}

/// A row is printed in pieces, and other output may end its line before its results have come.
class Timings {
 public:
  void read(const LogLine& line) {
    const Words words = table_words(line);
    if (const auto start = start_of_row(words)) {
      row_.assign(words.begin() + static_cast<std::ptrdiff_t>(*start), words.end());
    } else if (!row_.empty() && row_.size() < longest_row) {
      row_.insert(row_.end(), words.begin(), words.end());
    } else {
      return;
    }
    const std::vector<std::size_t> results = starts_of_results(row_);
    if (results.empty()) return;
    const NcclTiming timing = read_timing(row_, results);
    if (timing.size > 0 && timing.time > 0) all_.push_back(timing);
    row_.clear();
  }

  [[nodiscard]] const std::vector<NcclTiming>& all() const { return all_; }

 private:
  static constexpr std::size_t longest_row = 1000;

  Words row_;
  std::vector<NcclTiming> all_;
};

bool lists_a_rank(const LogLine& line) {
  return line.number_after("Rank ") && line.has(" Pid ") && line.has(" device ");
}

/// With NCCL_TESTS_SPLIT each group runs a collective of its own; these are those of the first.
struct Devices {
  std::set<std::string> listed;
  std::string group;
  Count ranks = 0;
  std::set<std::string> hosts;
  std::string name;

  /// "Rank 0 [Group 0] Pid 6899 on HOST device 0 [ADDRESS] NAME..."
  void read(const LogLine& line) {
    if (!lists_a_rank(line)) return;
    const Words words = split(line.after("Rank "));
    const auto on = index_of(words, "on");
    constexpr std::size_t on_to_name = 5;
    if (!on || *on < 3 || *on + on_to_name > words.size() || !listed.insert(words[0]).second)
      return;
    const std::string own_group = words[1] == "Group" ? words[2] : "";
    if (ranks == 0) group = own_group;
    if (own_group != group) return;
    ++ranks;
    hosts.insert(words[*on + 1]);
    name = join({words.data() + *on + on_to_name, words.data() + words.size()}, " ");
  }
};

NcclProgram sole_program(const std::vector<NcclProgram>& programs, const Devices& devices) {
  if (programs.empty()) {
    throw InputError(
        "no program of nccl-tests has this busbw for its algbw among {} ranks; keep all the "
        "\"Using devices\" lines of the log",
        devices.ranks);
  }
  // Within a node, or with one rank in each, all of them load a link alike.
  const bool exchange_matters =
      devices.hosts.size() > 1 && devices.ranks > std::ssize(devices.hosts);
  for (const NcclProgram& other : programs) {
    if (!exchange_matters || !other.exchange || other.exchange == programs.front().exchange)
      continue;
    throw InputError(
        "this could be from {0}_perf or {1}_perf, which load the network differently; add a line "
        "that names the program, such as \"# {1}_perf\"",
        programs.front().name, other.name);
  }
  return programs.front();
}

/// By NCCL_ALGO, on the command line or as NCCL reports it, where that leaves no choice.
std::optional<bool> used_rings(const std::vector<LogLine>& lines) {
  for (const LogLine& line : lines) {
    const std::string algorithms = lower_case(line.word_after("NCCL_ALGO=") +
                                              line.word_after("NCCL_ALGO set by environment to "));
    const auto names = [&](const char* name) { return algorithms.find(name) != std::string::npos; };
    const bool names_another = names("tree") || names("nvls") || names("collnet");
    if (!names("^") && names("ring") != names_another) return !names_another;
  }
  return std::nullopt;
}

}  // namespace

bool is_nccl_log(const InputFile& file) { return any_line_has(file, "busbw"); }

std::vector<std::vector<LogLine>> nccl_runs(const InputFile& file) {
  std::vector<std::vector<LogLine>> runs(1);
  // What follows a table, such as the next command, belongs to the next run if there is one.
  std::vector<LogLine> after_table;
  bool has_table = false;
  for (LogLine& line : log_lines(file)) {
    if (has_table && lists_a_rank(line)) {
      runs.emplace_back();
      has_table = false;
    }
    const bool is_of_table = start_of_row(table_words(line)) || line.has("test concluded") ||
                             line.has("Out of bounds values");
    has_table = has_table || is_of_table;
    after_table.push_back(std::move(line));
    if (has_table && !is_of_table) continue;
    std::ranges::move(after_table, std::back_inserter(runs.back()));
    after_table.clear();
  }
  std::ranges::move(after_table, std::back_inserter(runs.back()));
  return runs;
}

LinkMeasurement parse_nccl_run(const std::vector<LogLine>& lines, const std::string& origin) {
  Devices devices;
  Timings table;
  std::string text;
  for (const LogLine& line : lines) {
    devices.read(line);
    table.read(line);
    text += line.text + "\n";
  }
  if (text.find(" cputime ") != std::string::npos)
    throw InputError("{} has the host's times; run nccl-tests without --report_cputime", origin);
  std::vector<NcclTiming> timings = table.all();
  std::ranges::sort(timings, {},
                    [](const NcclTiming& one) { return std::pair(one.size, one.time); });
  if (devices.ranks < 2) {
    throw InputError("{} lists fewer than two ranks; keep the \"Using devices\" lines of the log",
                     origin);
  }
  if (timings.empty() || timings.back().size < large_message || timings.back().bus_bandwidth <= 0) {
    throw InputError("{} has no message of 64 MB or more; run nccl-tests with -b 8 -e 8G -f 2",
                     origin);
  }

  // A size may have been run several times.
  const auto repeats = std::ranges::count(timings, timings.back().size, &NcclTiming::size);
  const NcclTiming& largest = *(timings.end() - 1 - repeats / 2);
  const NcclProgram program = at(origin, [&] {
    return sole_program(
        programs_like(largest, devices.ranks, text, std::filesystem::path(origin).filename()),
        devices);
  });
  if (!program.exchange) {
    throw InputError(
        "{} is from {}_perf, whose speed is not that of any one link; run all_reduce_perf", origin,
        program.name);
  }
  LinkMeasurement link{.device = devices.name,
                       .ranks = devices.ranks,
                       .nodes = std::ssize(devices.hosts),
                       .exchange = *program.exchange,
                       .bandwidth = largest.size * program.sent_share(devices.ranks) / largest.time,
                       .is_all_reduce = program.name == "all_reduce",
                       .used_rings = used_rings(lines)};
  std::vector<Seconds> small;
  for (const NcclTiming& timing : timings) {
    if (timing.size <= small_message) small.push_back(timing.time);
  }
  if (!small.empty() && program.shows_reduction && program.passes > 0) {
    // Each pass round a ring takes n - 1 hops.
    link.hop_latency = median_of(small) / (program.passes * real(link.ranks - 1));
  }
  return link;
}

}  // namespace isopleth
