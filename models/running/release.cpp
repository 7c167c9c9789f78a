#include "models/running/release.hpp"

#include "models/core/text.hpp"
#include "models/readers/timestamp.hpp"
#include "models/running/keys.hpp"
#include "models/running/notation.hpp"

namespace isopleth::running {
namespace {

/// What each row of a table says, by the id in its column `key`.
template <class Read>
auto by_id(const ReleaseTable& from, const char* key, Read read) {
  std::map<Id, std::invoke_result_t<Read, const Table::Row&>> found;
  from.for_each([&](const Table::Row& row) {
    if (!found.emplace(from.id(row, key), read(row)).second)
      throw InputError("{} {} is on an earlier line too; keep one", key, from.id(row, key));
  });
  return found;
}

template <class T>
const T& look_up(const std::map<Id, T>& known, const char* table, Id id) {
  const auto found = known.find(id);
  if (found == known.end())
    throw InputError("unknown {0} {1}; correct the id, or add it to {0}.csv", table, id);
  return found->second;
}

Gender gender_in(const ReleaseTable& from, const Table::Row& row) {
  return read_gender(from.text(row, "gender")) == 0 ? Gender::men : Gender::women;
}

KnownColumns known_columns(std::string_view needed) {
  return {.texts = split("meet_name meet_city team_name event_name event_type grade start_date "
                         "end_date date_of_event reviewer submission"),
          .counts = split("result_id athlete_id meet_id team_id course_details_id"),
          .others = split(needed)};
}

/// A bad date is reported where it stands, and not at a result that refers to it.
std::string checked_date(std::string date) {
  year_of(date);
  return date;
}

}  // namespace

ReleaseTable::ReleaseTable(const InputFile& file, std::string_view needed)
    : origin(file.origin), table(parse_table(file, known_columns(needed))) {
  for (const std::string& name : split(needed)) {
    if (!index_named(table.columns, name))
      throw InputError("{} has no column {}; it needs {}", origin, name,
                       join_with_and(split(needed)));
  }
}

std::string ReleaseTable::text(const Table::Row& row, std::string_view column) const {
  const auto index = index_named(table.columns, column);
  return index ? table.columns[*index].with_unit(row.cells[*index]) : "";
}

double ReleaseTable::value(const Table::Row& row, const Parameter& parameter) const {
  const std::string cell = text(row, parameter.name);
  return cell.empty() ? no_value : parse_value(parameter, cell);
}

Id ReleaseTable::id(const Table::Row& row, const char* column) const {
  const std::string cell = text(row, column);
  const double number = parse_number(cell).value_or(-1);
  if (number < 0 || number > largest_id || number != std::floor(number))
    throw InputError(R"({} must be a whole number, not "{}")", column, cell);
  return static_cast<Id>(number);
}

bool Release::is_at(const std::filesystem::path& path, const InputFiles& files) {
  std::error_code ignored;
  return !files.snapshot().contains(path.string()) &&
         (files.snapshot().contains((path / results_name).string()) ||
          std::filesystem::is_directory(path, ignored));
}

Release::Release(const std::filesystem::path& folder, InputFiles& files)
    : results(files.read(folder / results_name), result_columns) {
  const auto table = [&](const char* name, const char* needed) {
    return ReleaseTable(files.read(folder / name), needed);
  };
  const ReleaseTable athletes = table("athlete.csv", "athlete_id gender");
  athletes_ = by_id(athletes, "athlete_id",
                    [&](const Table::Row& row) { return gender_in(athletes, row); });
  const ReleaseTable events = table("running_event.csv", "running_event_id event_name");
  events_ = by_id(events, "running_event_id",
                  [&](const Table::Row& row) { return events.text(row, "event_name"); });
  const ReleaseTable sports = table("sport.csv", "sport_id sport_name");
  read_meets(sports, table("meet.csv", "meet_id sport_id start_date elevation nationals"));
  read_courses(table("course_details.csv",
                     "meet_id running_event_id gender elevation_gain elevation_loss "
                     "estimated_course_distance temperature dew_point"));
}

void Release::read_meets(const ReleaseTable& sports, const ReleaseTable& meets) {
  const auto is_cross_country = by_id(sports, "sport_id", [&](const Table::Row& row) {
    return lower_case(sports.text(row, "sport_name")).starts_with("cross");
  });
  const Parameter altitude = height_parameter("elevation", "", lowest_altitude_ft);
  const Parameter nationals{.name = "nationals", .kind = Kind::boolean};
  meets_ = by_id(meets, "meet_id", [&](const Table::Row& row) {
    return Meet{checked_date(meets.text(row, "start_date")), meets.value(row, altitude) * foot,
                meets.value(row, nationals) == 1,
                look_up(is_cross_country, "sport", meets.id(row, "sport_id"))};
  });
}

void Release::read_courses(const ReleaseTable& courses) {
  courses.for_each([&](const Table::Row& row) {
    const auto value = [&](const Parameter& column) { return courses.value(row, column); };
    courses_[{courses.id(row, "meet_id"), courses.id(row, "running_event_id"),
              gender_in(courses, row)}]
        .push_back({lower_case(courses.text(row, "event_type")),
                    {.actual = value(distance_parameter("estimated_course_distance", "", "")),
                     .temperature_f = value(temperature_parameter("temperature", "")),
                     .dew_point_f = value(temperature_parameter("dew_point", "")),
                     .gain = value(height_parameter("elevation_gain", "", 0)) * foot,
                     .loss = value(height_parameter("elevation_loss", "", 0)) * foot}});
  });
}

std::optional<JoinedResult> Release::join(const ReleaseTable& from, const Table::Row& row) const {
  JoinedResult joined{.athlete = from.id(row, "athlete_id"),
                      .meet = from.id(row, "meet_id"),
                      .event = from.id(row, "running_event_id")};
  const Gender gender = look_up(athletes_, "athlete", joined.athlete);
  const Meet& meet = look_up(meets_, "meet", joined.meet);
  const std::string& event = look_up(events_, "running_event", joined.event);
  if (!meet.is_cross_country) return std::nullopt;

  joined.time = read_time(from.text(row, "result_time"));
  // A course's own date is only that of its weather record, and some have the wrong year.
  joined.date = meet.date;
  joined.is_national = meet.is_national;
  if (const auto found = courses_.find({joined.meet, joined.event, gender});
      found != courses_.end()) {
    const std::vector<Course>& sections = found->second;
    const auto own =
        std::ranges::find(sections, lower_case(from.text(row, "event_type")), &Course::event_type);
    const Course& course = own == sections.end() ? sections.front() : *own;
    joined.race = course.conditions;
    joined.has_course = true;
  }
  joined.race.gender = gender;
  joined.race.distance = read_distance(event);
  joined.race.altitude = meet.altitude;
  return joined;
}

}  // namespace isopleth::running
