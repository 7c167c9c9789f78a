#include "models/serving/workload/load_curve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/timestamp.hpp"

namespace isopleth::serving {
namespace {

/// A time of day such as "6:30", "18:00:00" or "6:30 PM"; nothing for any other text.
std::optional<Seconds> clock_time(std::string_view text) {
  const std::vector<std::string> words = split(lower_case(text));
  const bool has_half = words.size() == 2 && (words[1] == "am" || words[1] == "pm");
  if (words.size() != 1 && !has_half) return std::nullopt;
  const std::vector<std::string> fields = split(words[0], ":");
  if (fields.size() != 2 && fields.size() != 3) return std::nullopt;
  Seconds time = 0;
  Seconds unit = hour;
  for (const std::string& field : fields) {
    const std::optional<double> number = parse_number(field);
    if (!number || *number < 0) return std::nullopt;
    time += *number * std::exchange(unit, unit / 60);
  }
  return has_half ? std::fmod(time, day / 2) + (words[1] == "pm" ? day / 2 : 0) : time;
}

bool is_date(std::string_view text) { return text.find(':') != text.npos && !clock_time(text); }

class TimeColumn {
 public:
  TimeColumn(const Table& table, std::size_t index) : column_(table.columns[index]) {
    std::vector<std::string_view> dates;
    for (const Table::Row& row : table.rows) {
      if (is_date(row.cells[index])) dates.emplace_back(row.cells[index]);
    }
    order_ = order_of(dates);
  }

  [[nodiscard]] Seconds read(const std::string& cell) const {
    if (const std::optional<Seconds> time = clock_time(cell)) return *time;
    if (is_date(cell)) {
      const Timestamp stamp = parse_timestamp(cell, order_);
      return real(stamp.second) + stamp.fraction;
    }
    const std::string text = column_.with_unit(cell);
    if (parse_number(text).value_or(0) != 0)
      throw InputError(R"(time = {} needs a unit; name the column "time [h]", or write "{} h")",
                       text, text);
    return parse_quantity(text, "s");
  }

 private:
  Table::Column column_;
  DateOrder order_{};
};

double read_load_cell(const Table::Column& column, std::string_view cell) {
  constexpr double highest = 1e6;
  const bool is_percent = cell.ends_with('%') || column.unit == "%";
  if (cell.ends_with('%')) cell.remove_suffix(1);
  const std::optional<double> load = parse_number(cell);
  if (!load || *load < 0 || *load > highest)
    throw InputError(R"(load = "{}" must be a multiple of the rate, from 0 to {:g}, such as 0.4)",
                     cell, highest);
  return is_percent ? *load / 100 : *load;
}

std::vector<LoadCurve::Knot> read_knots(const InputFile& file) {
  const Table table = parse_rows(file, {.others = {"time", "load"}});
  const std::optional<std::size_t> time = index_named(table.columns, "time");
  const std::optional<std::size_t> load = index_named(table.columns, "load");
  if (!time || !load)
    throw InputError(R"({}: a load curve has the columns "time [h]" and "load", and this has {})",
                     file.origin, join_with_and(names_of(table.columns)));
  const TimeColumn times(table, *time);
  std::vector<LoadCurve::Knot> knots;
  for_each_row(table, file.origin, [&](const Table::Row& row) {
    const Seconds at = times.read(row.cells[*time]);
    if (!knots.empty() && at < knots.back().time)
      throw InputError(
          "time = {} is before that of the row above; sort the rows, and count on past midnight, "
          "as in 24:00",
          row.cells[*time]);
    knots.push_back({at, read_load_cell(table.columns[*load], row.cells[*load])});
  });
  return knots;
}

}  // namespace

LoadCurve::LoadCurve(std::vector<Knot> knots) : knots_(std::move(knots)), areas_{0} {
  for (std::size_t i = 1; i < knots_.size(); ++i) {
    areas_.push_back(areas_.back() + (knots_[i].time - knots_[i - 1].time) *
                                         (knots_[i].load + knots_[i - 1].load) / 2);
  }
}

double LoadCurve::slope(std::size_t knot) const {
  return (knots_[knot + 1].load - knots_[knot].load) / (knots_[knot + 1].time - knots_[knot].time);
}

Seconds LoadCurve::area_until(Seconds time) const {
  if (time <= 0) return 0;
  if (time >= duration()) return area();
  const auto knot = static_cast<std::size_t>(
      std::ranges::upper_bound(knots_, time, {}, &Knot::time) - knots_.begin() - 1);
  const Seconds since = time - knots_[knot].time;
  return areas_[knot] + since * (knots_[knot].load + slope(knot) * since / 2);
}

Seconds LoadCurve::time_of(Seconds area) const {
  if (area >= areas_.back()) return duration();
  const auto knot =
      static_cast<std::size_t>(std::ranges::upper_bound(areas_, area) - areas_.begin() - 1);
  const Seconds left = area - areas_[knot];
  const double load = knots_[knot].load;
  const double reached = std::sqrt(std::max(0.0, load * load + 2 * slope(knot) * left));
  return knots_[knot].time + (left > 0 ? 2 * left / (load + reached) : 0);
}

LoadCurve parse_load_curve(const InputFile& file) {
  std::vector<LoadCurve::Knot> knots = read_knots(file);
  const Seconds start = knots.empty() ? 0 : knots.front().time;
  for (LoadCurve::Knot& knot : knots) knot.time -= start;
  if (knots.empty() || knots.back().time < 1 || knots.back().time > longest_curve)
    throw InputError("{}: a load curve lasts from its first row to its last, for 1 s to {} days",
                     file.origin, longest_curve / day);
  LoadCurve curve(std::move(knots));
  if (curve.area() == 0)
    throw InputError("{}: the load is 0 throughout; give some row a load", file.origin);
  return curve;
}

}  // namespace isopleth::serving
