#include "models/running/submission.hpp"

#include "models/core/median.hpp"
#include "models/running/notation.hpp"

namespace isopleth::running {
namespace {

/// Over 5,000 m: 12:30 and 13:50, which nobody has run even on a track.
constexpr ByGender unbeaten{750, 830};
/// In m/s.
constexpr double slow_walk = 1;
/// A time further than this ratio from the athlete's usual one is more often a slip than a race.
constexpr double unusual = 1.25;

Seconds over_5000(const JoinedResult& result) {
  return result.time * std::pow(5000 / result.race.length(), usual_riegel_b[result.race.gender]);
}

void check_time(const JoinedResult& result) {
  const bool is_too_fast = over_5000(result) < unbeaten[result.race.gender];
  if (is_too_fast || !(result.race.length() / result.time >= slow_walk))
    throw InputError(
        "implausible time: {} for {:.0f} m is {}", clock_time(result.time), result.race.length(),
        is_too_fast ? "faster than a world record; check the time and the event"
                    : "slower than a walk; a spreadsheet may have turned 27:30 into 27:30:00");
}

}  // namespace

SubmissionCheck::SubmissionCheck(const Release& release, const ReleaseTable& teams)
    : release_(release) {
  teams.for_each([&](const Table::Row& row) { teams_.insert(teams.id(row, "team_id")); });
  release.results.for_each([&](const Table::Row& row) {
    const Id id = release.results.id(row, "result_id");
    ids_.insert(id);
    const auto result = release.join(release.results, row);
    if (!result) return;
    races_.emplace(result->meet, result->event);
    starts_.try_emplace({result->athlete, result->meet, result->event},
                        Earlier{result->time, row.line, id});
    form_[result->athlete].push_back(over_5000(*result));
  });
}

Verdict SubmissionCheck::judge(const ReleaseTable& from, const Table::Row& row) {
  Verdict verdict;
  try {
    admit(from, row, verdict);
  } catch (const InputError& error) {
    verdict.fault = error.what();
  }
  return verdict;
}

void SubmissionCheck::admit(const ReleaseTable& from, const Table::Row& row, Verdict& verdict) {
  const auto result = release_.join(from, row);
  if (!result) throw InputError("the meet is not cross country, which alone can be checked");
  if (const Id team = from.id(row, "team_id"); !teams_.contains(team))
    throw InputError("unknown team {}; correct the id, or add it to team.csv", team);
  if (!result->has_course && !races_.contains({result->meet, result->event}))
    throw InputError(
        "unknown course: meet {} has no race of {:.0f} m; correct running_event_id, or add the "
        "course to course_details.csv",
        result->meet, result->race.distance);
  check_time(*result);
  if (const std::string wind = from.text(row, "wind"); !wind.empty() && !parse_number(wind))
    throw InputError(R"(wind must be a number or empty, not "{}")", wind);

  const std::tuple start(result->athlete, result->meet, result->event);
  if (const auto found = starts_.find(start); found != starts_.end()) {
    const Earlier& earlier = found->second;
    if (clock_time(earlier.time) == clock_time(result->time)) verdict.repeats = earlier.id;
    throw InputError("duplicate: athlete {} already has {} in this race, on line {} of {}",
                     result->athlete, clock_time(earlier.time), earlier.line,
                     earlier.id ? Release::results_name : "this file");
  }
  if (!from.text(row, "result_id").empty() && !ids_.insert(from.id(row, "result_id")).second)
    throw InputError("duplicate: result_id {} is taken; leave it empty to get a new one",
                     from.id(row, "result_id"));
  starts_.emplace(start, Earlier{result->time, row.line, std::nullopt});
  verdict.doubt = doubt_about(*result);
}

std::string SubmissionCheck::doubt_about(const JoinedResult& result) const {
  const auto form = form_.find(result.athlete);
  if (form == form_.end()) return "";
  const double ratio = over_5000(result) / median_of(form->second);
  if (ratio < unusual && ratio > 1 / unusual) return "";
  return fmt::format("the time is {:.0f}% {} this athlete's median, allowing for distance",
                     100 * std::abs(ratio - 1), ratio < 1 ? "below" : "above");
}

}  // namespace isopleth::running
