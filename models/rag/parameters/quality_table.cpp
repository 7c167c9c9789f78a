#include "models/rag/parameters/quality_table.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/rag/declarations.hpp"
#include "models/readers/json_rows.hpp"

namespace isopleth::rag {

QualityTable::QualityTable(const InputFile& file) : origin_(file.origin) {
  const Table table = parse_rows(file, KnownColumns::of(declarations().spec.parameters));
  for_each_row(table, origin_, [&](const Table::Row& cells) {
    Row row{cells.line};
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      std::string text = cells.cells[i];
      if (const auto parameter = index_named(declarations().spec.parameters, table.columns[i].name);
          parameter && text.empty()) {
        text = declarations().spec.parameters[*parameter].fallback;
        if (text.empty()) row.blanks.push_back(*parameter);
      }
      if (!text.empty()) read_cell(row, table.columns[i].name, table.columns[i].with_unit(text));
    }
    if (!std::isnan(row.quality.answers) || !std::isnan(row.quality.recall))
      rows_.push_back(std::move(row));
  });
  if (rows_.empty())
    throw InputError("{} has no row with a quality or a recall; name a column so", origin_);
}

void QualityTable::read_cell(Row& row, const std::string& column, const std::string& text) {
  if (is_remark(column)) return;
  if (column == "quality" || column == "recall") {
    (column == "quality" ? row.quality.answers : row.quality.recall) =
        parse_value({.name = column}, text);
    return;
  }
  const ModelSpec& spec = declarations().spec;
  const std::size_t number = spec.parameter_index(column);
  if (!index_of(declarations().in.algorithm, number))
    throw InputError("{} is a matter of deployment, which changes no answer; remove the column",
                     column);
  if (!has_column(number)) columns_.push_back(number);
  const Parameter& parameter = spec.parameters[number];
  const bool is_name = parameter.kind == Kind::source;
  row.conditions.push_back(
      {number, is_name ? no_value : parse_value(parameter, text), is_name ? text : ""});
}

std::optional<Quality> QualityTable::find(const std::vector<double>& values,
                                          const std::vector<Explanation::Followed>& defaults,
                                          const std::vector<Parameter>& parameters) const {
  const auto holds = [&](const Condition& condition) {
    const double value = values[condition.parameter];
    if (condition.name.empty()) return std::isnan(value) || value == condition.value;
    return !std::isnan(value) && lower_case(format_value(parameters[condition.parameter], value)) ==
                                     lower_case(condition.name);
  };
  const auto is_same = [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b));
  };
  const Row* found = nullptr;
  for (const Row& row : rows_) {
    const auto is_overridden = [&](const Explanation::Followed& usual) {
      return index_of(row.blanks, usual.parameter) && !holds({usual.parameter, usual.value, ""});
    };
    if (!std::ranges::all_of(row.conditions, holds) || std::ranges::any_of(defaults, is_overridden))
      continue;
    if (found != nullptr && !(is_same(row.quality.answers, found->quality.answers) &&
                              is_same(row.quality.recall, found->quality.recall)))
      throw InputError(
          "lines {} and {} of {} both describe this configuration, and disagree; keep one",
          found->line, row.line, origin_);
    found = &row;
  }
  return found != nullptr ? std::optional(found->quality) : std::nullopt;
}

}  // namespace isopleth::rag
