#include <algorithm>

#include "models/core/error.hpp"
#include "models/core/formula_model.hpp"
#include "models/running/careers.hpp"
#include "models/running/cross_country.hpp"
#include "models/running/notation.hpp"
#include "models/running/results_command.hpp"
#include "models/running/running.hpp"

namespace isopleth {
namespace running {
namespace {

enum class InfeasibleCareer { no_races, other_gender, adjustments };

Parameter gender_filter() {
  Parameter parameter = gender_parameter();
  parameter.meaning = "Rules out athletes of the other gender, to split a sweep over athletes";
  parameter.otherwise = "the athlete's";
  return parameter;
}

struct RaceProgress {
  ModelSpec spec{
      .name = "race_progress",
      .summary = "An athlete's standardised cross-country times, and their trend",
      .fidelities = {{.name = "analytic", .typical_seconds = 1e-6}},
      .reasons = by_enumerator<InfeasibleCareer, Reason>(
          {{InfeasibleCareer::no_races, {"no_races", "no result that counts has this athlete"}},
           {InfeasibleCareer::other_gender, {"other_gender", "the athlete is of the other gender"}},
           {InfeasibleCareer::adjustments,
            {"adjustments", "the adjustments leave no positive time"}}}),
      .commands = {&results_command()},
      .assumptions = method_assumptions()};

  Key<std::size_t> results = spec.add<std::size_t>(results_parameter());
  Key<Count> athlete = spec.add<Count>({.name = "athlete",
                                        .meaning = "The athlete's id in the results",
                                        .minimum = 0,
                                        .maximum = largest_id,
                                        .is_circumstance = true});
  Key<Gender> gender = spec.add<Gender>(gender_filter());
  CrossCountryKeys steps{spec, /*nationals_count=*/true};

  MetricKey metric(const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  }

  MetricKey best = metric("best_time_s", "s", "The fastest standardised time");
  MetricKey first = metric("first_time_s", "s", "The standardised time of the first race");
  MetricKey last = metric("last_time_s", "s", "That of the latest race");
  MetricKey races = metric("races", "", "The athlete's results; one listed twice counts once");
  MetricKey seasons = metric("seasons", "", "Calendar years with a race");
  MetricKey weekly = metric("season_trend_s", "s",
                            "The change in standardised time for each week of a season, by least "
                            "squares; negative is faster");
  MetricKey in_season = metric("season_improvement_percent", "%",
                               "From a season's first race to its last, averaged over seasons");
  MetricKey yearly = metric("yearly_trend_s", "s",
                            "The change in a season's mean standardised time for each year, by "
                            "least squares; negative is faster");
  MetricKey per_year = metric("yearly_improvement_percent", "%",
                              "The time gained each year, as a share of the mean over seasons");

  struct Population {
    Results results;
    std::map<double, Career> careers;
  };
  std::vector<std::shared_ptr<const Population>> populations;
  mutable Altitudes altitudes;

  void load(std::size_t /*parameter*/, const std::string& path, const std::filesystem::path& folder,
            InputFiles& files) {
    Results read = read_results(folder / path, files);
    auto careers = at(path, [&] { return careers_in(read); });
    populations.push_back(
        std::make_shared<const Population>(Population{std::move(read), std::move(careers)}));
  }

  [[nodiscard]] const Results& table_at(const Point& point) const {
    return populations.at(point[results])->results;
  }

  [[nodiscard]] const Career* career_at(const Point& point) const {
    const auto& careers = populations.at(point[results])->careers;
    const auto found = careers.find(real(point[athlete]));
    return found == careers.end() ? nullptr : &found->second;
  }

  [[nodiscard]] double factor_of(const Result& result, const Point& point) const {
    return steps.factor_for(table_at(point).races[result.race], point, altitudes);
  }

  void evaluate(const Point& point, Outcome& outcome) const {
    const Career* career = career_at(point);
    if (career == nullptr) return outcome.rule_out(InfeasibleCareer::no_races);
    if (point.value_or(gender, career->gender) != career->gender)
      return outcome.rule_out(InfeasibleCareer::other_gender);
    std::vector<Performance> times;
    for (const auto& [result, year, day] : career->starts) {
      if (!steps.counts(point, result)) continue;
      const double factor = factor_of(result, point);
      if (!is_usable(factor)) return outcome.rule_out(InfeasibleCareer::adjustments);
      times.push_back({year, day, result.time * factor});
    }
    if (times.empty()) return outcome.rule_out(InfeasibleCareer::no_races);

    const Progress progress = progress_of(times);
    outcome[best] = std::ranges::min(times, {}, &Performance::time).time;
    outcome[first] = times.front().time;
    outcome[last] = times.back().time;
    outcome[races] = real(std::ssize(times));
    outcome[seasons] = real(progress.seasons);
    outcome[weekly] = progress.seconds_per_week;
    outcome[in_season] = progress.percent_in_season;
    outcome[yearly] = progress.seconds_per_year;
    outcome[per_year] = progress.percent_per_year;
  }

  [[nodiscard]] Findings findings(const Point& point, const Outcome& outcome) const {
    Findings found;
    if (!outcome.feasible) return found;
    const Results& table = table_at(point);
    for (const Career::Start& start : career_at(point)->starts) {
      const Result& result = start.result;
      if (!steps.counts(point, result)) continue;
      const Seconds standard = result.time * factor_of(result, point);
      found.parts.push_back({{"date", table.dates[result.date]},
                             {"meet", table.meets[result.meet]},
                             {"distance_m", table.races[result.race].distance},
                             {"time", clock_time(result.time)},
                             {"standard_time", clock_time(standard)},
                             {"standard_time_s", standard}});
    }
    return found;
  }

  [[nodiscard]] Explanation explain(const Point& point) const {
    const Career* career = career_at(point);
    if (career == nullptr) return {};
    Explanation result = steps.explain(point, career->gender, table_at(point));
    result.follow(gender, career->gender);
    return result;
  }
};

}  // namespace
}  // namespace running

CatalogEntry race_progress_model() { return formula_model<running::RaceProgress>(); }

}  // namespace isopleth
