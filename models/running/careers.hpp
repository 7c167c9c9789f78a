// Each athlete's results in the order of their dates, and the trends in them.
#pragma once

#include "models/running/results.hpp"

namespace isopleth::running {

struct Career {
  struct Start {
    Result result;
    int year;
    /// Since 1970.
    double day;
  };

  Gender gender;
  /// A result that is listed twice stands once.
  std::vector<Start> starts;
};

/// By the athlete's id.
std::map<double, Career> careers_in(const Results& results);

struct Performance {
  int year;
  double day;
  Seconds time;
};

/// A trend is negative, and an improvement positive, where the athlete gets faster. Each is NaN
/// without two days in a season, or two seasons.
struct Progress {
  Count seasons = 0;
  double seconds_per_week = no_value, percent_in_season = no_value;
  double seconds_per_year = no_value, percent_per_year = no_value;
};

/// The performances are in the order of their days.
Progress progress_of(std::span<const Performance> performances);

}  // namespace isopleth::running
