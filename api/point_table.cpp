#include "api/point_table.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"

namespace isopleth::api {
namespace {

/// The model checks every row of a table up to this long. Of a longer one it checks, as of a sweep,
/// each mix of names and the ends of each range, since a check may cost many evaluations.
constexpr std::size_t most_rows_all_checked = 100'000;

/// `--keep a,b` names two columns, unless one is called exactly that.
std::set<std::string> kept_columns(const std::vector<std::string>& names,
                                   const std::vector<std::string>& keep, const ModelSpec& spec) {
  std::set<std::string> kept;
  for (const std::string& given : keep) {
    const std::string whole = parse_header(given).name;
    for (const std::string& name :
         index_of(names, whole) ? std::vector{whole} : split(whole, ",")) {
      if (!index_of(names, name)) {
        throw InputError("--keep {}: there is no such column; {}", name, suggestion(name, names));
      }
      if (index_named(spec.metrics, name) ||
          index_of(std::array{"status", "reason", "bottleneck"}, name)) {
        throw InputError("--keep {}: a result has that name; rename the column to expected_{}",
                         name, name);
      }
      kept.insert(name);
    }
  }
  return kept;
}

/// A cell as it would be typed on the command line.
std::string full_text(const std::string& cell, const Table::Column& column,
                      const Parameter& parameter, const std::filesystem::path& folder) {
  std::error_code ignored;
  const bool is_beside_table = parameter.kind == Kind::source && !folder.empty() &&
                               std::filesystem::is_regular_file(folder / cell, ignored);
  return is_beside_table ? (folder / cell).string() : column.with_unit(cell);
}

}  // namespace

Table parse_points(const InputFile& file, const ModelSpec& spec,
                   const std::vector<std::string>& keep) {
  KnownColumns known = KnownColumns::of(spec.parameters);
  for (const std::string& name : std::vector(known.counts)) known.counts.push_back("best_" + name);
  for (const std::string& name : split(join(keep, ","), ",")) {
    if (!index_named(spec.parameters, column_name(name))) known.texts.push_back(column_name(name));
  }
  return parse_rows(file, known);
}

PointColumns columns_of(const Table& table, const std::string& origin) {
  PointColumns result{.rows = table.rows.size(),
                      .origin = origin,
                      .place_of =
                          [&table, origin](std::size_t row) {
                            return fmt::format("{}:{}", origin, table.rows[row].line);
                          },
                      .folder = std::filesystem::path(origin).parent_path()};
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    PointColumn& column = result.columns.emplace_back(PointColumn{table.columns[i]});
    std::unordered_map<std::string_view, std::int64_t> codes = {{"", -1}};
    for (const Table::Row& row : table.rows) {
      const auto [code, is_new] = codes.try_emplace(row.cells[i], std::ssize(column.labels));
      if (is_new) column.labels.push_back(row.cells[i]);
      column.codes.push_back(code->second);
    }
  }
  return result;
}

bool is_measurement(const std::string& column) {
  return column.starts_with("measured_") || column.starts_with("expected_") ||
         column.starts_with("peer_");
}

PointTable::PointTable(PointRequest& request, const PointColumns& given,
                       const std::vector<std::string>& keep)
    : request_(request), given_(given) {
  const ModelSpec& spec = request.spec();
  std::vector<std::string> names(given.columns.size());
  std::ranges::transform(given.columns, names.begin(),
                         [](const PointColumn& column) { return column.heading.name; });
  const std::set<std::string> kept =
      at(given.origin, [&] { return kept_columns(names, keep, spec); });
  for (const PointColumn& column : given.columns) {
    const std::string& name = column.heading.name;
    if (const auto parameter = index_named(spec.parameters, name)) {
      if (std::ranges::count(names, name) > 1)
        throw InputError("{}: two columns give {}; keep one", given.origin, name);
      bound_.push_back({&column, *parameter, std::vector(column.labels.size(), no_value)});
    } else if (!is_remark(name) && !is_measurement(name) && !kept.contains(name)) {
      throw InputError(
          "{}: the column {} is not a parameter of {}; {} (--keep passes a column through)",
          given.origin, column.heading.header, spec.name,
          suggestion(name, names_of(spec.parameters)));
    }
  }
  std::ranges::stable_sort(bound_, {}, [&](const Bound& bound) { return declared(bound).stage; });
  check_rows();
}

void PointTable::read_new_values(std::size_t row) {
  for (Bound& bound : bound_) {
    const auto code = static_cast<std::size_t>(bound.column->codes[row]);
    if (code >= bound.values.size() || !std::isnan(bound.values[code])) continue;
    bound.values[code] = request_.settings.parse(
        bound.parameter, full_text(bound.column->labels[code], bound.column->heading,
                                   declared(bound), given_.folder));
  }
}

void PointTable::check_rows() {
  PointValues point = request_.point;
  const auto check = [&](std::size_t row) {
    move_to(row, point);
    request_.settings.check(point);
  };
  std::size_t row = 0;
  try {
    std::set<std::vector<std::int64_t>> mixes;
    std::vector<std::int64_t> mix(bound_.size());
    for (; row < given_.rows; ++row) {
      read_new_values(row);
      std::ranges::transform(bound_, mix.begin(), [&](const Bound& bound) {
        const std::int64_t code = bound.column->codes[row];
        return declared(bound).is_number() ? std::min<std::int64_t>(code, 0) : code;
      });
      if (given_.rows <= most_rows_all_checked || mixes.insert(mix).second) check(row);
    }
    for (const Bound& bound : bound_) {
      if (given_.rows <= most_rows_all_checked || bound.values.empty()) continue;
      const std::vector<std::int64_t>& codes = bound.column->codes;
      const auto [least, greatest] = std::ranges::minmax_element(bound.values);
      for (const auto end : {least, greatest}) {
        row = index_of(codes, end - bound.values.begin()).value_or(0);
        check(row);
      }
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}", given_.place_of(row), error.what());
  }
}

void PointTable::move_to(std::size_t row, PointValues& point) const {
  for (const auto& [column, parameter, values] : bound_) {
    if (const std::int64_t code = column->codes[row]; code >= 0) {
      point.give(parameter, values[static_cast<std::size_t>(code)]);
    } else {
      point.values[parameter] = request_.point.values[parameter];
      point.given[parameter] = request_.point.given[parameter];
    }
  }
}

int PointTable::first_changed_stage(std::size_t before, std::size_t row) const {
  const auto changed = std::ranges::find_if(bound_, [&](const Bound& bound) {
    return bound.column->codes[before] != bound.column->codes[row];
  });
  return changed == bound_.end() ? std::numeric_limits<int>::max() : declared(*changed).stage;
}

void PointTable::read_source_key(std::size_t row, std::vector<std::int64_t>& key) const {
  key.clear();
  for (const Bound& bound : bound_) {
    if (declared(bound).kind == Kind::source) key.push_back(bound.column->codes[row]);
  }
}

}  // namespace isopleth::api
