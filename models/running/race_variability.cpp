#include <algorithm>
#include <numeric>

#include "models/core/formula_model.hpp"
#include "models/running/cross_country.hpp"
#include "models/running/running.hpp"

namespace isopleth {
namespace running {
namespace {

enum class InfeasibleSeasons { no_seasons, adjustments, no_variability };

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / real(std::ssize(values));
}

double sample_deviation(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / real(std::ssize(values) - 1));
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle
                                : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

struct RaceVariability {
  ModelSpec spec{
      .name = "race_variability",
      .summary =
          "How much steadier athletes' cross-country times are within a season, once standardised",
      .version = 2,
      .fidelities = {{.name = "analytic", .typical_seconds = 2e-4}},
      .reasons = by_enumerator<InfeasibleSeasons, Reason>(
          {{InfeasibleSeasons::no_seasons,
            {"no_seasons", "no athlete of this gender has enough meets in a year"}},
           {InfeasibleSeasons::adjustments,
            {"adjustments", "the adjustments leave no positive time"}},
           {InfeasibleSeasons::no_variability, {"no_variability", "the raw times do not vary"}}}),
      .assumptions = method_assumptions()};

  Key<std::size_t> results = spec.add<std::size_t>(results_parameter());
  Key<Gender> gender = spec.add<Gender>(gender_parameter());
  Key<Count> least_meets =
      spec.add<Count>({.name = "min_meets",
                       .meaning = "Different meets in a year, for an athlete to count",
                       .minimum = 2,
                       .maximum = 1000,
                       .fallback = "3"});
  CrossCountryKeys steps{spec, /*nationals_count=*/false};

  MetricKey headline(const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  }

  /// Unlike the reduction, it gains nothing from coefficients that shrink all times alike.
  MetricKey spread =
      headline("spread_percent", "%",
               "The median deviation of a season's standardised times, as a share of their mean");
  MetricKey reduction =
      headline("reduction_percent", "%", "Of the median deviation, by standardising");
  MetricKey raw =
      headline("raw_deviation_s", "s",
               "The median over athlete-seasons of the standard deviation of raw times");
  MetricKey standard = headline("standard_deviation_s", "s", "The same for standardised times");
  MetricKey seasons = headline("athlete_seasons", "", "Those that count");

  std::vector<std::shared_ptr<const Results>> tables;
  Altitudes altitudes;

  void load(std::size_t /*parameter*/, const std::string& path, const std::filesystem::path& folder,
            InputFiles& files) {
    tables.push_back(std::make_shared<const Results>(read_results(folder / path, files)));
  }

  void evaluate(const Point& point, Outcome& outcome) {
    const Results& table = *tables.at(point[results]);
    std::vector<double> factors(table.races.size());
    std::ranges::transform(table.races, factors.begin(), [&](const Race& race) {
      return race.gender == point[gender] ? steps.factor_for(race, point, altitudes) : 1;
    });
    if (!std::ranges::all_of(factors, is_usable))
      return outcome.rule_out(InfeasibleSeasons::adjustments);

    std::vector<double> times, standardised, raw_deviations, deviations, spreads;
    for (const Season& season : table.seasons) {
      if (season.gender != point[gender]) continue;
      times.clear();
      standardised.clear();
      Count meets = 0;
      const Result* last = nullptr;
      for (const Result& result : season.results) {
        if (!steps.counts(point, result)) continue;
        if (last == nullptr || last->meet != result.meet) ++meets;
        last = &result;
        times.push_back(result.time);
        standardised.push_back(result.time * factors[result.race]);
      }
      if (meets < point[least_meets]) continue;
      raw_deviations.push_back(sample_deviation(times));
      deviations.push_back(sample_deviation(standardised));
      spreads.push_back(deviations.back() / mean_of(standardised));
    }
    if (deviations.empty()) return outcome.rule_out(InfeasibleSeasons::no_seasons);
    outcome[seasons] = real(std::ssize(deviations));
    outcome[spread] = 100 * median(std::move(spreads));
    outcome[raw] = median(std::move(raw_deviations));
    outcome[standard] = median(std::move(deviations));
    if (outcome[raw] == 0) return outcome.rule_out(InfeasibleSeasons::no_variability);
    outcome[reduction] = 100 * (1 - outcome[standard] / outcome[raw]);
  }

  [[nodiscard]] Explanation explain(const Point& point) const {
    Explanation result = steps.explain(point, point[gender], *tables.at(point[results]));
    result.note_if(
        true,
        "Raw times mix race distances, so converting them accounts for much of the reduction.");
    return result;
  }
};

}  // namespace
}  // namespace running

CatalogEntry race_variability_model() { return formula_model<running::RaceVariability>(); }

}  // namespace isopleth
