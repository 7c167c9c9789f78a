// Cross-country results, grouped by athlete and calendar year.
#pragma once

#include <string>
#include <vector>

#include "models/core/input_files.hpp"
#include "models/running/race.hpp"

namespace isopleth::running {

struct Result {
  Seconds time;
  /// Their places in `races`, `meets` and `dates`.
  std::size_t race, meet, date;
  bool is_national;
};

struct Season {
  std::string athlete;
  int year;
  Gender gender;
  /// In the order of their meets.
  std::vector<Result> results;
};

struct Results {
  /// Each set of conditions once; there are far fewer than results.
  std::vector<Race> races;
  std::vector<Season> seasons;
  std::vector<std::string> meets, dates, unread_columns;
  /// How many results of a release have no record of their course.
  Count without_course = 0;
};

/// From a single table, or from the folder of a release.
Results read_results(const std::filesystem::path& path, InputFiles& files);

}  // namespace isopleth::running
