// A release of the National Running Club Database: a folder of tables that refer to each other by
// id. This holds the tables that describe a result, and joins a row of results to them.
#pragma once

#include <map>
#include <tuple>

#include "models/readers/table.hpp"
#include "models/running/race.hpp"

namespace isopleth::running {

using Id = Count;

/// One file in the release's form, whose cells are found by the name of their column.
class ReleaseTable {
 public:
  /// `needed` has the names of the columns that it must have, between spaces.
  ReleaseTable(const InputFile& file, std::string_view needed);

  /// Empty where there is no such column.
  [[nodiscard]] std::string text(const Table::Row& row, std::string_view column) const;
  [[nodiscard]] Id id(const Table::Row& row, const char* column) const;
  /// In the column that `parameter` names; NaN where it is empty.
  [[nodiscard]] double value(const Table::Row& row, const Parameter& parameter) const;

  template <class Visit>
  void for_each(Visit visit) const {
    for_each_row(table, origin, visit);
  }

  std::string origin;
  Table table;
};

/// A row of results with what its ids stand for.
struct JoinedResult {
  Id athlete, meet, event;
  Seconds time;
  Race race;
  std::string date;
  bool is_national, has_course;
};

class Release {
 public:
  static constexpr const char* results_name = "result.csv";
  static constexpr const char* result_columns = "athlete_id meet_id running_event_id result_time";

  /// Also on a rank that has only the master's copies of the files.
  static bool is_at(const std::filesystem::path& path, const InputFiles& files);

  Release(const std::filesystem::path& folder, InputFiles& files);

  /// Nothing for a sport other than cross country. Throws an `InputError` for an unknown id.
  [[nodiscard]] std::optional<JoinedResult> join(const ReleaseTable& from,
                                                 const Table::Row& row) const;

  ReleaseTable results;

 private:
  struct Meet {
    std::string date;
    Metres altitude;
    bool is_national, is_cross_country;
  };
  struct Course {
    std::string event_type;
    Race conditions;
  };

  void read_meets(const ReleaseTable& sports, const ReleaseTable& meets);
  void read_courses(const ReleaseTable& courses);

  std::map<Id, Gender> athletes_;
  std::map<Id, std::string> events_;
  std::map<Id, Meet> meets_;
  /// By meet, event and gender. A large meet has one for each of its sections.
  std::map<std::tuple<Id, Id, Gender>, std::vector<Course>> courses_;
};

}  // namespace isopleth::running
