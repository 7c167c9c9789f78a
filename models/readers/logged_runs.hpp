// What the readers of logs share: how what a log shows joins what the user and other logs gave.
#pragma once

#include <map>
#include <string>

#include "models/core/model_tools.hpp"
#include "models/readers/table.hpp"

namespace isopleth {

/// By name, as a user would write them. An empty one is not known.
using NamedValues = std::map<std::string, std::string>;

/// A log may hold many runs of which the same is true.
void notify_once(const LogCall& call, const std::string& notice);

/// Those of the parameters that a log shows and the user has not given. It says which it takes, and
/// warns where the user's differ.
NamedValues take_parameters(const NamedValues& shown, const LogCall& call);

/// Adds a row, and any column that the table lacks.
void add_run(Table& runs, std::size_t line, const NamedValues& cells);

/// The first value that fixes a constant stays, and until then the highest bound. Whether this one
/// was kept.
bool keep_logged(LoggedConstants& known, std::size_t constant, LoggedConstant logged);

}  // namespace isopleth
