#include "analysis/eval_command.hpp"

#include <cmath>

#include "models/core/text.hpp"

namespace isopleth {

namespace {

/// In 0.1.0 the first fidelity was every point's default, and its cubes leave that unsaid.
std::string fixed_arguments(const Provenance& made) {
  std::string words = made.eval_arguments.at("");
  const std::string start = made.model + " --fidelity ";
  if (made.isopleth_version == "0.1.0" && words.starts_with(made.model) &&
      !words.starts_with(start))
    words.replace(0, made.model.size(), start + shell_word(made.fidelity));
  return words;
}

std::string without_best(const std::string& name) {
  return name.starts_with("best_") ? name.substr(name.find('_') + 1) : name;
}

bool gives(const std::string& words, const std::string& parameter) {
  return (" " + words).find(" " + parameter + "=") != std::string::npos;
}

}  // namespace

Provenance::Texts eval_arguments_of(const Provenance& made) {
  Provenance::Texts arguments = made.eval_arguments;
  if (arguments.contains("")) arguments[""] = fixed_arguments(made);
  return arguments;
}

std::string command_to_explain(const Scan& scan, const Row& row) {
  const Provenance& made = scan.cube().layout().provenance;
  const Provenance::Texts& arguments = made.eval_arguments;
  if (!arguments.contains("")) return "";
  std::string command = "isopleth eval " + fixed_arguments(made);
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Variable& variable = scan.variables()[i];
    if (std::isnan(row[i])) continue;
    const bool is_name = variable.kind == Kind::choice;
    const auto found = arguments.find(is_name ? variable.name + "=" + format_value(variable, row[i])
                                              : variable.name);
    if (found == arguments.end() || found->second.empty()) continue;
    command += " " + (is_name ? found->second
                              : as_argument(found->second, format_value(variable, row[i])));
  }
  return command;
}

ArgumentsBeyondColumns::ArgumentsBeyondColumns(const Scan& scan)
    : scan_(scan), arguments_(eval_arguments_of(scan.cube().layout().provenance)) {
  for (const auto& [key, words] : arguments_) {
    const std::size_t equals = key.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = key.substr(0, equals);
    const auto variable = index_named(scan.variables(), name);
    if (!variable || words == as_argument(without_best(name), key.substr(equals + 1))) continue;
    if (!index_of(labelled_, *variable)) labelled_.push_back(*variable);
    for (const Variable& other : scan.variables()) {
      const std::string member = without_best(other.name);
      if (other.name != name && gives(words, member) && !index_of(members_, member))
        members_.push_back(member);
    }
  }
}

const std::string& ArgumentsBeyondColumns::of(const Row& row) {
  labels_.clear();
  for (const std::size_t i : labelled_) labels_.push_back(std::isnan(row[i]) ? 0 : row[i]);
  const auto [entry, is_new] = known_.try_emplace(labels_, arguments_.at(""));
  std::string& words = entry->second;
  if (!is_new) return words;
  for (std::size_t i = 0; i < labelled_.size(); ++i) {
    const Variable& variable = scan_.variables()[labelled_[i]];
    const auto found = arguments_.find(variable.name + "=" + format_value(variable, labels_[i]));
    if (found != arguments_.end() && !found->second.empty()) words += " " + found->second;
  }
  for (const std::string& member : members_) {
    if (!gives(words, member)) words += " " + member + "=";
  }
  return words;
}

}  // namespace isopleth
