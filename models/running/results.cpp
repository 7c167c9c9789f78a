#include "models/running/results.hpp"

#include <algorithm>
#include <unordered_map>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/timestamp.hpp"
#include "models/running/keys.hpp"
#include "models/running/notation.hpp"
#include "models/running/release.hpp"

namespace isopleth::running {
namespace {

/// From `gender` on, the columns describe the race. Up to `reported`, each is needed.
enum Field : std::size_t {
  athlete,
  meet,
  date,
  time,
  gender,
  reported,
  actual,
  gain,
  loss,
  altitude,
  temperature,
  dew_point,
  pressure,
  nationals,
  sport
};

std::vector<Parameter> declare_fields() {
  return by_enumerator<Field, Parameter>(
      {{athlete, {.name = "athlete"}},
       {meet, {.name = "meet"}},
       {date, {.name = "date"}},
       {time, time_parameter()},
       {gender, gender_parameter()},
       {reported, distance_parameter("reported_m", "", "")},
       {actual, distance_parameter("actual_m", "", "")},
       {gain, height_parameter("gain_ft", "", 0)},
       {loss, height_parameter("loss_ft", "", 0)},
       {altitude, height_parameter("altitude_ft", "", lowest_altitude_ft)},
       {temperature, temperature_parameter("temperature_f", "")},
       {dew_point, temperature_parameter("dew_point_f", "")},
       {pressure, pressure_parameter()},
       {nationals, {.name = "nationals", .kind = Kind::boolean}},
       {sport, {.name = "sport", .kind = Kind::choice, .choices = sport_names.list()}}});
}

/// Numbers each text in the order first seen.
std::size_t number_of(std::unordered_map<std::string, std::size_t>& seen, const std::string& text) {
  return seen.try_emplace(text, seen.size()).first->second;
}

/// Gathers results into seasons, with each meet, date and set of conditions once.
class Grouping {
 public:
  struct Entry {
    std::string athlete, meet, date;
    Seconds time;
    bool is_national;
  };

  /// Results with the same `conditions` share the race that `describe` gives for the first.
  template <class Describe>
  void add(const Entry& entry, const std::string& conditions, Describe describe) {
    const std::size_t race = number_of(races_, conditions);
    if (race == found.races.size()) found.races.push_back(describe());
    const Race& own = found.races[race];
    if (const double speed = own.distance / entry.time; speed < slowest || speed > fastest)
      throw InputError(
          "nobody runs {:.0f} m in {}; a spreadsheet may have turned 27:30 into 27:30:00",
          own.distance, clock_time(entry.time));

    const int year = year_of(entry.date);
    const std::size_t season = number_of(
        seasons_,
        fmt::format("{} {} {}", year, static_cast<int>(own.gender), lower_case(entry.athlete)));
    if (season == found.seasons.size())
      found.seasons.push_back({entry.athlete, year, own.gender, {}});
    const std::size_t meet_number = number_of(meets_, lower_case(entry.meet));
    if (meet_number == found.meets.size()) found.meets.push_back(entry.meet);
    const std::size_t date_number = number_of(dates_, entry.date);
    if (date_number == found.dates.size()) found.dates.push_back(entry.date);
    found.seasons[season].results.push_back(
        {entry.time, race, meet_number, date_number, entry.is_national});
  }

  Results found;

 private:
  std::unordered_map<std::string, std::size_t> races_, seasons_, meets_, dates_;
};

class ResultsReader {
 public:
  ResultsReader(const Table& table, Grouping& grouping) : table_(table), grouping_(grouping) {
    for (const Parameter& field : fields_)
      columns_.push_back(index_named(table.columns, field.name));
    if (!columns_[reported]) columns_[reported] = index_named(table.columns, "distance_m");
    for (std::size_t field = 0; field <= reported; ++field) {
      if (!columns_[field])
        throw InputError(
            "it has no column {}; results need athlete, gender, meet, date, time_s and reported_m",
            fields_[field].name);
    }
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      if (!index_of(columns_, column)) pass_over(table.columns[column].name);
    }
  }

  void add(const Table::Row& row) {
    if (value(row, sport) > static_cast<double>(Sport::xc)) return;
    for (std::size_t field = 0; field <= reported; ++field) {
      if (text(row, field).empty())
        throw InputError("{} is empty; give it or remove the row", fields_[field].name);
    }
    key_.clear();
    for (std::size_t field = gender; field <= pressure; ++field) (key_ += text(row, field)) += '\n';
    grouping_.add({std::string(text(row, athlete)), std::string(text(row, meet)),
                   std::string(text(row, date)), value(row, time), value(row, nationals) == 1},
                  key_, [&] { return race_in(row); });
  }

 private:
  /// A column that begins like a condition that is missing is most likely meant for it.
  void pass_over(const std::string& name) {
    for (std::size_t field = actual; field <= nationals; ++field) {
      if (!columns_[field] && name.starts_with(fields_[field].name.substr(0, 3)) &&
          !name.starts_with("nationality"))
        throw InputError("the column {} would not be read; rename it to {}, or remove it", name,
                         fields_[field].name);
    }
    grouping_.found.unread_columns.push_back(name);
  }

  [[nodiscard]] std::string_view text(const Table::Row& row, std::size_t field) const {
    return columns_[field] ? std::string_view(row.cells[*columns_[field]]) : "";
  }

  [[nodiscard]] double value(const Table::Row& row, Field field) const {
    if (text(row, field).empty()) return no_value;
    return parse_value(fields_[field],
                       table_.columns[*columns_[field]].with_unit(row.cells[*columns_[field]]));
  }

  [[nodiscard]] Race race_in(const Table::Row& row) const {
    return {.gender = value(row, gender) == 0 ? Gender::men : Gender::women,
            .distance = value(row, reported),
            .actual = value(row, actual),
            .temperature_f = value(row, temperature),
            .dew_point_f = value(row, dew_point),
            .pressure_hpa = value(row, pressure),
            .gain = value(row, gain) * foot,
            .loss = value(row, loss) * foot,
            .altitude = value(row, altitude) * foot};
  }

  const Table& table_;
  Grouping& grouping_;
  std::vector<Parameter> fields_ = declare_fields();
  std::vector<std::optional<std::size_t>> columns_;
  std::string key_;
};

void add_table(const InputFile& file, Grouping& grouping) {
  const Table table = parse_rows(file);
  ResultsReader reader = at(file.origin, [&] { return ResultsReader(table, grouping); });
  for_each_row(table, file.origin, [&](const Table::Row& row) { reader.add(row); });
}

void add_release(const Release& release, Grouping& grouping) {
  release.results.for_each([&](const Table::Row& row) {
    const auto result = release.join(release.results, row);
    if (!result) return;
    if (!result->has_course) ++grouping.found.without_course;
    grouping.add(
        {std::to_string(result->athlete), std::to_string(result->meet), result->date, result->time,
         result->is_national},
        fmt::format("{} {} {} {}", result->meet, result->event,
                    static_cast<int>(result->race.gender), release.results.text(row, "event_type")),
        [&] { return result->race; });
  });
}

}  // namespace

Results read_results(const std::filesystem::path& path, InputFiles& files) {
  Grouping grouping;
  if (Release::is_at(path, files)) {
    add_release(Release(path, files), grouping);
  } else {
    add_table(files.read(path), grouping);
  }
  for (Season& season : grouping.found.seasons)
    std::ranges::sort(season.results, {},
                      [](const Result& one) { return std::pair(one.meet, one.time); });
  return std::move(grouping.found);
}

}  // namespace isopleth::running
