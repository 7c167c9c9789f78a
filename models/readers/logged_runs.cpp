#include "models/readers/logged_runs.hpp"

#include "models/core/text.hpp"

namespace isopleth {

void notify_once(const LogCall& call, const std::string& notice) {
  if (!index_of(call.notices, notice)) call.notices.push_back(notice);
}

NamedValues take_parameters(const NamedValues& shown, const LogCall& call) {
  PointRequest& request = call.request;
  NamedValues taken;
  std::vector<std::string> arguments;
  for (const auto& [name, value] : shown) {
    const std::size_t parameter = request.spec().parameter_index(name);
    if (value.empty()) continue;
    if (!request.gives(name)) {
      taken[name] = value;
      arguments.push_back(as_argument(name, value));
    } else if (request.settings.parse(parameter, value) != request.point.values[parameter]) {
      notify_once(call, fmt::format("warning: {} shows {}, but the {} that you gave is used",
                                    call.file.origin, as_argument(name, value), name));
    }
  }
  if (!taken.empty())
    notify_once(call, fmt::format("{}: taking {}", call.file.origin, join(arguments, " ")));
  return taken;
}

void add_run(Table& runs, std::size_t line, const NamedValues& cells) {
  for (const auto& [name, value] : cells) {
    if (index_named(runs.columns, name)) continue;
    runs.columns.push_back({.header = name, .name = name});
    for (Table::Row& row : runs.rows) row.cells.emplace_back();
  }
  Table::Row& row = runs.rows.emplace_back(Table::Row{.line = line});
  for (const Table::Column& column : runs.columns)
    row.cells.push_back(cells.contains(column.name) ? cells.at(column.name) : "");
}

bool keep_logged(LoggedConstants& known, std::size_t constant, LoggedConstant logged) {
  const auto [earlier, is_new] = known.emplace(constant, logged);
  if (is_new) return true;
  if (earlier->second.is_fixed || (!logged.is_fixed && logged.value < earlier->second.value))
    return false;
  earlier->second = logged;
  return true;
}

}  // namespace isopleth
