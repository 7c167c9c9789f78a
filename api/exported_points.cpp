#include "api/exported_points.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/shell_words.hpp"

namespace isopleth::api {
namespace {

const PointColumn* column_called(const PointColumns& table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table.columns, [&](const PointColumn& column) { return column.heading.name == name; });
  return found == table.columns.end() ? nullptr : &*found;
}

std::int64_t code_in(const PointColumn* column, std::size_t row) {
  return column != nullptr ? column->codes[row] : -1;
}

std::string cell_in(const PointColumn* column, std::size_t row) {
  const std::int64_t code = code_in(column, row);
  return code < 0 ? "" : column->labels[static_cast<std::size_t>(code)];
}

/// The arguments of `eval` in one cell.
struct CubeArguments {
  std::map<std::string, std::string> values;
  std::vector<std::pair<std::string, std::string>> options;
};

CubeArguments read_cube_arguments(const std::string& text, const ModelSpec& spec) {
  std::vector<std::string> words;
  for (const ShellCommand& command : read_shell_commands({"its arguments", text})) {
    for (const ShellWord& word : command.words) words.push_back(word.text);
  }
  const std::size_t model = text.starts_with("isopleth eval ") ? 2 : 0;
  if (words.size() <= model || lower_case(words[model]) != spec.name)
    throw InputError(R"(it is no export of the model {}, since it has "{}")", spec.name, text);
  CubeArguments arguments;
  for (std::size_t i = model + 1; i < words.size(); ++i) {
    if (words[i].starts_with("--") && i + 1 < words.size()) {
      arguments.options.emplace_back(words[i], words[i + 1]);
      ++i;
    } else {
      const auto [name, value] = parse_assignment(words[i]);
      arguments.values[spec.parameters[spec.parameter_index(name)].name] = value;
    }
  }
  return arguments;
}

void adopt_options(PointRequest& request, const std::vector<CubeArguments>& all) {
  if (all.empty()) return;
  if (std::ranges::count(all, all.front().options, &CubeArguments::options) != std::ssize(all))
    throw InputError("its rows differ in fidelity, seed or --with; give each export by itself");
  for (const auto& [option, value] : all.front().options) {
    if (option == "--fidelity") {
      if (!request.names_fidelity) request.name_fidelity(value);
    } else if (option == "--with") {
      request.options.wanted.push_back(request.spec().metric_index(value));
    } else if (option != "--seed") {
      throw InputError("{} is not among the arguments that an export has; remove it", option);
    } else if (request.options.seed == 0) {
      std::from_chars(value.data(), value.data() + value.size(), request.options.seed);
    }
  }
}

/// The value of one parameter in a row, or nothing where it is not given.
std::string value_in_row(PointRequest& request, std::size_t index, const std::string& cell,
                         const CubeArguments& arguments) {
  const Parameter& parameter = request.spec().parameters[index];
  const auto stated = arguments.values.find(parameter.name);
  if (stated == arguments.values.end()) return cell;
  if (cell.empty()) return request.point.given[index] != 0 ? "" : stated->second;
  // A cube shows the default where a case does not give a parameter.
  if (stated->second.empty())
    return request.settings.parse(index, cell) == request.settings.fallbacks().values[index] ? ""
                                                                                             : cell;
  // It shows a file as the sweep named it, from the sweep's folder.
  const bool is_same_file = parameter.kind == Kind::source && stated->second.ends_with("/" + cell);
  return is_same_file ? stated->second : cell;
}

/// Where a table may give one parameter. Either column may be absent.
struct Origins {
  const PointColumns& table;
  const PointColumn* own;
  const Table::Column& heading;
  const PointColumn* stated;
  const std::vector<CubeArguments>& arguments;
};

PointColumn merged_column(PointRequest& request, std::size_t index, const Origins& from,
                          const std::vector<std::size_t>& rows) {
  const std::string& name = request.spec().parameters[index].name;
  PointColumn merged{{name, name, ""}};
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> codes;
  std::map<std::string, std::int64_t> labels = {{"", -1}};
  for (const std::size_t row : rows) {
    const std::int64_t line = code_in(from.stated, row);
    const auto [code, is_new] = codes.try_emplace({code_in(from.own, row), line});
    if (is_new) {
      const std::string value = at(from.table.place_of(row), [&] {
        return value_in_row(
            request, index, from.heading.with_unit(cell_in(from.own, row)),
            line < 0 ? CubeArguments{} : from.arguments[static_cast<std::size_t>(line)]);
      });
      const auto [label, is_first] = labels.try_emplace(value, std::ssize(merged.labels));
      if (is_first) merged.labels.push_back(value);
      code->second = label->second;
    }
    merged.codes.push_back(code->second);
  }
  return merged;
}

}  // namespace

bool is_export(const PointColumns& table) {
  const auto has = [&](const char* name) { return column_called(table, name) != nullptr; };
  return has("eval_arguments") || (has("status") && has("reason"));
}

bool is_result(const std::string& column, const ModelSpec& spec) {
  return index_named(spec.metrics, column) ||
         index_of(std::array{"status", "reason", "bottleneck", "failure_message"}, column);
}

ExportedPoints::ExportedPoints(const Context& context, PointRequest& request,
                               const PointColumns& table, const std::vector<std::string>& keep)
    : table_(table) {
  const ModelSpec& spec = request.spec();
  const PointColumn* stated = column_called(table, "eval_arguments");
  if (stated == nullptr && !index_of(keep, "command")) stated = column_called(table, "command");
  std::vector<CubeArguments> arguments;
  at(table.origin, [&] {
    for (std::size_t i = 0; stated != nullptr && i < stated->labels.size(); ++i)
      arguments.push_back(read_cube_arguments(stated->labels[i], spec));
    adopt_options(request, arguments);
  });
  find_rows_with_points(spec);
  points_ = {.rows = rows_.size(),
             .origin = table.origin,
             .place_of = [&table, rows = rows_](std::size_t i) { return table.place_of(rows[i]); },
             .folder = table.folder};

  std::vector<std::string> unread;
  for (const PointColumn& column : table.columns) {
    const std::string& name = column.heading.name;
    if (&column != stated && !is_result(name, spec) && !is_remark(name) && !is_measurement(name) &&
        !index_of(split(join(keep, ","), ","), name))
      unread.push_back(name);
  }
  for (std::size_t index = 0; index < spec.parameters.size(); ++index) {
    const Parameter& parameter = spec.parameters[index];
    const PointColumn* own =
        is_result(parameter.name, spec) ? nullptr : column_called(table, parameter.name);
    if (own == nullptr) own = column_called(table, "best_" + parameter.name);
    const auto states_it = [&](const CubeArguments& one) {
      return one.values.contains(parameter.name);
    };
    if (own == nullptr && std::ranges::none_of(arguments, states_it)) continue;
    Table::Column heading = own != nullptr ? own->heading : Table::Column{};
    std::erase(unread, heading.name);
    if (heading.unit.empty() && needs_unit(parameter.unit)) heading.unit = parameter.unit;

    points_.columns.push_back(
        merged_column(request, index, {table, own, heading, stated, arguments}, rows_));
  }
  if (!unread.empty())
    context.notify(fmt::format("{}: passed through, as no parameter of {}: {}", table.origin,
                               spec.name, join(unread, ", ")));
}

void ExportedPoints::find_rows_with_points(const ModelSpec& spec) {
  std::vector<const PointColumn*> searched;
  for (const PointColumn& column : table_.columns) {
    if (column.heading.name.starts_with("best_") && !is_result(column.heading.name, spec))
      searched.push_back(&column);
  }
  for (std::size_t row = 0; row < table_.rows; ++row) {
    const auto is_empty = [&](const PointColumn* column) { return column->codes[row] < 0; };
    const bool has_no_plan = !searched.empty() && std::ranges::all_of(searched, is_empty);
    const Status was = status(row);
    const bool is_ruled_out = was == Status::infeasible && !index_named(spec.reasons, reason(row));
    if (was == Status::ok || !(has_no_plan || is_ruled_out)) rows_.push_back(row);
  }
}

Status ExportedPoints::status(std::size_t row) const {
  const std::string name = lower_case(cell_in(column_called(table_, "status"), row));
  const auto code = index_of(status_names, name);
  return code ? static_cast<Status>(*code) : Status::ok;
}

std::string ExportedPoints::reason(std::size_t row) const {
  return lower_case(cell_in(column_called(table_, "reason"), row));
}

}  // namespace isopleth::api
