#include "models/running/careers.hpp"

#include <algorithm>

#include "models/core/error.hpp"
#include "models/readers/timestamp.hpp"

namespace isopleth::running {
namespace {

/// In place of any time of day that it has.
std::string at_midnight(const std::string& date) {
  const std::size_t colon = date.find(':');
  return date.substr(0, colon == std::string::npos ? colon : date.find_last_of(" T", colon)) +
         " 00:00:00";
}

std::vector<double> days_of(std::vector<std::string> dates) {
  constexpr double seconds_a_day = 86'400;
  std::ranges::transform(dates, dates.begin(), at_midnight);
  const DateOrder order = order_of({dates.begin(), dates.end()});
  std::vector<double> days(dates.size());
  std::ranges::transform(dates, days.begin(), [&](const std::string& date) {
    return real(parse_timestamp(date, order).second) / seconds_a_day;
  });
  return days;
}

/// Least squares with one slope for all groups of points, and a level for each.
class SharedSlope {
 public:
  /// Gives the group's mean time.
  template <class Position>
  Seconds add(std::span<const Performance> group, Position position) {
    double x_sum = 0;
    Seconds time_sum = 0;
    for (const Performance& one : group) {
      x_sum += one.*position;
      time_sum += one.time;
    }
    const double count = real(std::ssize(group));
    for (const Performance& one : group) {
      const double x = one.*position - x_sum / count;
      squares_ += x * x;
      products_ += x * (one.time - time_sum / count);
    }
    return time_sum / count;
  }

  [[nodiscard]] double slope() const { return squares_ > 0 ? products_ / squares_ : no_value; }

 private:
  double squares_ = 0, products_ = 0;
};

}  // namespace

std::map<double, Career> careers_in(const Results& results) {
  const std::vector<double> days = days_of(results.dates);
  std::map<double, Career> careers;
  for (const Season& season : results.seasons) {
    const std::optional<double> id = parse_number(season.athlete);
    if (!id || !(*id >= 0) || *id != std::floor(*id))
      throw InputError(R"(the athlete "{}" is not an id; give each athlete a whole number)",
                       season.athlete);
    Career& career = careers.try_emplace(*id, Career{season.gender, {}}).first->second;
    if (career.gender != season.gender)
      throw InputError("athlete {} is both M and F; give each athlete an id of their own", *id);
    for (const Result& result : season.results)
      career.starts.push_back({result, season.year, days[result.date]});
  }
  const auto identity = [&](const Career::Start& start) {
    return std::tuple(start.year, start.day, start.result.time, start.result.meet,
                      results.races[start.result.race].distance);
  };
  for (auto& [id, career] : careers) {
    std::ranges::sort(career.starts, {}, identity);
    career.starts.erase(std::ranges::unique(career.starts, {}, identity).begin(),
                        career.starts.end());
  }
  return careers;
}

Progress progress_of(std::span<const Performance> performances) {
  SharedSlope within;
  std::vector<Performance> means;
  double gains = 0;
  Count seasons_with_a_gain = 0;
  while (!performances.empty()) {
    const int year = performances.front().year;
    const auto season = performances.first(
        static_cast<std::size_t>(std::ranges::count(performances, year, &Performance::year)));
    performances = performances.subspan(season.size());
    means.push_back({.year = year, .time = within.add(season, &Performance::day)});
    if (season.back().day == season.front().day) continue;
    gains += 1 - season.back().time / season.front().time;
    ++seasons_with_a_gain;
  }
  SharedSlope across;
  const Seconds mean = across.add(means, &Performance::year);
  return {.seasons = std::ssize(means),
          .seconds_per_week = 7 * within.slope(),
          .percent_in_season =
              seasons_with_a_gain > 0 ? 100 * gains / real(seasons_with_a_gain) : no_value,
          .seconds_per_year = across.slope(),
          .percent_per_year = -100 * across.slope() / mean};
}

}  // namespace isopleth::running
