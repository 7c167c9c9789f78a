#include "models/running/results_command.hpp"

#include <ctime>

#include <fmt/chrono.h>

#include "models/core/text.hpp"
#include "models/running/notation.hpp"
#include "models/running/release_update.hpp"
#include "models/running/submission.hpp"

namespace isopleth::running {
namespace {

namespace fs = std::filesystem;

fs::path release_folder(const PointRequest& request) {
  for (const Parameter& parameter : request.spec().parameters) {
    if (parameter.name != "results" && request.gives(parameter.name))
      throw InputError("{} has no effect on a submission; give only results", parameter.name);
  }
  if (!request.gives("results")) throw InputError("name the release, as results=FOLDER");
  const std::size_t index = request.spec().parameter_index("results");
  fs::path folder = format_value(request.settings.parameters()[index], request.point.values[index]);
  if (!fs::is_directory(folder))
    throw InputError("results={} is a single table; name a release's folder", folder.string());
  return folder;
}

/// A column that would be dropped is refused, since it may be a result's or the reviewer's,
/// misnamed.
ReleaseTable read_submission(const InputFile& file, const Release& release) {
  ReleaseTable rows(file, std::string("team_id ") + Release::result_columns);
  std::vector<std::string> known = names_of(release.results.table.columns);
  known.emplace_back("accepted");
  known.emplace_back("note");
  for (const Table::Column& column : rows.table.columns) {
    if (!index_of(known, column.name) && !is_remark(column.name))
      throw InputError(
          "{}: the column {} would not be read. For a remark, name it note; or else {}",
          file.origin, column.name, suggestion(column.name, known));
  }
  return rows;
}

/// A file of new rows beside the release, as that is now.
struct Review {
  Review(const CommandCall& call, const fs::path& folder)
      : release(folder, files),
        rows(read_submission(files.read(call.option("FILE")), release)),
        check(release, ReleaseTable(files.read(folder / "team.csv"), "team_id")) {}

  /// Without a column for the reviewer's marks, approving the file accepts all of it.
  [[nodiscard]] bool is_accepted(const Table::Row& row) const {
    return !index_named(rows.table.columns, "accepted") ||
           at(fmt::format("{}:{}", rows.origin, row.line),
              [&] { return rows.value(row, {.name = "accepted", .kind = Kind::boolean}); }) == 1;
  }

  /// With ids and the time as the release writes them.
  [[nodiscard]] ReleaseUpdate::Cells cells_of(const Table::Row& row) const {
    ReleaseUpdate::Cells cells;
    for (const Table::Column& column : rows.table.columns)
      cells[column.name] = rows.text(row, column.name);
    for (const char* key : {"result_id", "team_id", "athlete_id", "meet_id", "running_event_id"}) {
      if (!cells[key].empty()) cells[key] = std::to_string(rows.id(row, key));
    }
    cells["result_time"] = clock_time(read_time(cells["result_time"]));
    cells["submission"] = fs::path(rows.origin).filename();
    cells["line"] = std::to_string(row.line);
    return cells;
  }

  InputFiles files;
  Release release;
  ReleaseTable rows;
  SubmissionCheck check;
};

struct Decision {
  std::size_t line;
  std::string status, cause;
};

Decision decision_on(const Table::Row& row, const Verdict& verdict, const char* if_sound) {
  if (!verdict.fault.empty()) return {row.line, "refused", verdict.fault};
  return {row.line, if_sound, verdict.doubt};
}

/// Refused rows are bad input. The error names each, and says what became of the others.
void refuse_faults(const std::vector<Decision>& decisions, const std::string& origin) {
  std::map<std::string, std::size_t> counts;
  std::string causes;
  for (const auto& [line, status, cause] : decisions) {
    ++counts[status];
    if (!cause.empty() && status != "already_merged")
      causes += fmt::format("\n{}:{}: {}{}", origin, line,
                            status == "refused" ? "" : "warning: ", terminal_safe(cause));
  }
  if (!counts.contains("refused")) return;
  std::vector<std::string> summary;
  summary.reserve(counts.size());
  for (const auto& [status, count] : counts) summary.push_back(fmt::format("{} {}", count, status));
  throw InputError("{} has {}: {}{}", origin, counted(decisions.size(), "row"), join(summary, ", "),
                   causes);
}

Answer report(const std::vector<Decision>& decisions, const CommandCall& call) {
  refuse_faults(decisions, call.option("FILE"));
  call.rows.begin({{"line"}, {"status"}, {"note"}});
  for (const auto& [line, status, cause] : decisions)
    call.rows.add({std::uint64_t{line}, status, text_or_nothing(cause)});
  return {};
}

Answer check_rows(const CommandCall& call, const fs::path& folder) {
  if (call.options.contains("--reviewer"))
    throw InputError("--reviewer is for results approve; a check records nothing");
  Review review(call, folder);
  std::vector<Decision> decisions;
  review.rows.for_each([&](const Table::Row& row) {
    const Verdict verdict = review.check.judge(review.rows, row);
    decisions.push_back(decision_on(row, verdict, verdict.doubt.empty() ? "ok" : "doubtful"));
  });
  return report(decisions, call);
}

/// Who approved each result and when, by its id.
std::map<Id, std::string> signatures_in(const ReleaseTable& approvals) {
  std::map<Id, std::string> found;
  approvals.for_each([&](const Table::Row& row) {
    found[approvals.id(row, "result_id")] =
        fmt::format("approved by {} at {}", approvals.text(row, "reviewer"),
                    approvals.text(row, "approved_at"));
  });
  return found;
}

Answer approve_rows(const CommandCall& call, const fs::path& folder) {
  const std::string reviewer(trim(call.option("--reviewer")));
  if (reviewer.empty() || reviewer != terminal_safe(reviewer))
    throw InputError("say who accepted the rows, as --reviewer NAME, in plain text on one line");
  const ReleaseUpdate update(folder);
  Review review(call, folder);
  const std::map<Id, std::string> earlier = signatures_in(update.approvals(review.files));

  std::vector<Decision> decisions;
  std::vector<ReleaseUpdate::Cells> merged;
  for (const Table::Row& row : review.rows.table.rows) {
    if (!review.is_accepted(row)) {
      decisions.push_back({row.line, "not_accepted", ""});
      continue;
    }
    const Verdict verdict = review.check.judge(review.rows, row);
    const auto signature = earlier.find(verdict.repeats.value_or(-1));
    decisions.push_back(signature == earlier.end()
                            ? decision_on(row, verdict, "merged")
                            : Decision{row.line, "already_merged", signature->second});
    if (verdict.fault.empty()) merged.push_back(review.cells_of(row));
  }

  // The id of an approved result that was later taken out is not used again.
  Id id = std::max(review.check.largest_result_id(), earlier.empty() ? 0 : earlier.rbegin()->first);
  const std::string now = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
  for (ReleaseUpdate::Cells& cells : merged) {
    if (cells["result_id"].empty()) cells["result_id"] = std::to_string(++id);
    cells["reviewer"] = reviewer;
    cells["approved_at"] = now;
  }
  if (real(id) > largest_id) throw InputError("no result_id is left; give smaller ones, or none");
  update.commit(merged, review.files);
  return report(decisions, call);
}

Answer run_results(const CommandCall& call) {
  const std::string action = call.option("ACTION");
  if (action != "check" && action != "approve")
    throw InputError("results {}: the action is check or approve", action);
  if (call.option("FILE").starts_with("results="))
    throw InputError("name the new rows first: results {} FILE results=FOLDER", action);
  return (action == "check" ? check_rows : approve_rows)(call, release_folder(call.request));
}

}  // namespace

const ModelCommand& results_command() {
  static const ModelCommand command{
      .name = "results",
      .summary = "Check new race results against a release, or approve and merge them",
      .help_for_values = "results=FOLDER, the release",
      .options = {{"ACTION", "check|approve", "Only report on each row, or merge those accepted",
                   true},
                  {"FILE", "CSV", "New rows, with the columns of the release's result.csv", true},
                  {"--reviewer", "NAME", "Who accepted the rows, for approve to record"}},
      .run = run_results};
  return command;
}

}  // namespace isopleth::running
