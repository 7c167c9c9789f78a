#include <chrono>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cube_text.hpp"
#include "api/questions.hpp"
#include "hdf5_schema/journal.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::api {
namespace {

constexpr Index failures_shown = 5;

struct Overview {
  CubeLayout layout;
  StatusCounts counts{};
  std::vector<Failure> failures{};
  /// Of an unfinished run.
  std::vector<Field> progress{};
  std::vector<std::string> warnings{};
};

/// The rate is that of the run now at work, since it began.
std::vector<Field> progress_of(const Journal& journal) {
  const Tiling& tiling = journal.header().tiling;
  // Only its own run knows a search's budget.
  const double total = journal.header().layout.provenance.is_search()
                           ? no_value
                           : static_cast<double>(volume(tiling.cells.space)) *
                                 static_cast<double>(volume(tiling.candidates.space));
  const auto done = static_cast<double>(journal.evaluations_done());
  const bool is_running = journal.is_being_written();
  const double now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  const double rate = is_running && journal.session().evaluations > 0
                          ? static_cast<double>(journal.session().evaluations) /
                                (now - journal.session().start_seconds)
                          : no_value;
  const Provenance::Texts& facts = journal.header().layout.provenance.space_facts;
  const double share = facts.contains("sample")
                           ? parse_number(facts.at("sample")).value_or(0) /
                                 static_cast<double>(volume(tiling.cells.space))
                           : 1;
  return {{{"running"}, is_running},
          {{"progress"}, done / total},
          {{"evaluations_done"}, static_cast<Index>(std::ceil(share * done))},
          {{"evaluations_per_s"}, share * rate},
          {{"seconds_left"}, (total - done) / rate},
          {{"time_left"},
           rate > 0 && total > 0 ? Value(readable_duration((total - done) / rate)) : Value{}}};
}

std::optional<Overview> from_journal(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  Journal journal = Journal::open(path);
  journal.load();
  if (!journal.started()) return std::nullopt;
  Overview overview{.layout = journal.header().layout,
                    .progress = progress_of(journal),
                    .warnings = journal.warnings()};
  Summary summary(overview.layout);
  const auto add = [&](const Record& record) {
    summary.add(record.counts, record.nearest);
    for (const Failure& failure : record.failures) {
      if (overview.failures.size() < failures_shown) overview.failures.push_back(failure);
    }
  };
  // A run that finishes meanwhile takes its shards away, and leaves its cube.
  try {
    journal.for_each_tile(add);
  } catch (const LostRecord&) {
    if (std::filesystem::exists(path)) throw;
  }
  if (!std::filesystem::exists(path)) return std::nullopt;
  overview.counts = summary.counts;
  return overview;
}

Overview from_cube(const std::filesystem::path& path) {
  const Cube cube(path);
  return {.layout = cube.layout(),
          .counts = cube.summary().counts,
          .failures = cube.failures(failures_shown)};
}

Lines failure_lines(const Overview& overview) {
  Lines lines;
  for (const auto& [cell, message] : overview.failures)
    lines.push_back({describe_cell(overview.layout, cell), message});
  return lines;
}

}  // namespace

Answer info(const std::filesystem::path& cube) {
  const std::optional<Overview> unfinished =
      from_journal(cube.extension() == ".journal" ? cube : journal_path(cube));
  const Overview overview = unfinished ? *unfinished : from_cube(cube);
  const Provenance& provenance = overview.layout.provenance;

  Answer answer;
  answer.notices = overview.warnings;
  answer.fields = {
      {{"cube"}, cube.string()},
      {{"finished"},
       !unfinished && (count_of(overview.counts, Status::pending) == 0 || provenance.is_sparse())},
      {{"model"}, provenance.model},
      {{"fidelity"}, provenance.fidelity},
      {{"seed"}, parse_number(provenance.seed).value_or(no_value)}};
  answer.add(count_fields(overview.counts));
  answer.add(overview.progress);
  answer.add({{{"isopleth_version"}, provenance.isopleth_version},
              {{"inputs_fingerprint"}, provenance.inputs_fingerprint},
              {{"space_fingerprint"}, provenance.space_fingerprint}});
  answer.add_details(
      {{{"axes"}, join(names_of(overview.layout.axes), " ")},
       {{"shape"}, fmt::format("{}", fmt::join(overview.layout.shape(), " "))},
       {{"variables"}, join(names_of(overview.layout.variables), " ")},
       {{"first_failure"},
        overview.failures.empty() ? Value{} : Value{overview.failures.front().message}}});
  answer.add_section("Axes", axis_lines(overview.layout.axes));
  answer.add_section("First failures", failure_lines(overview));
  add_setup(answer, overview.layout);
  return answer;
}

}  // namespace isopleth::api
