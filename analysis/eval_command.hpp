// The shell command that explains one cell of a cube.
#pragma once

#include "analysis/scan.hpp"

namespace isopleth {

/// The cube's `eval_arguments`, as this program needs them.
Provenance::Texts eval_arguments_of(const Provenance& made);

/// For a row with every variable read. Empty if the cube does not record its arguments.
std::string command_to_explain(const Scan& scan, const Row& row);

/// What `eval` needs besides a row's own columns: the model, the fixed values, and what the row's
/// cases and files stand for. `NAME=` stands for a parameter that only other cases give.
class ArgumentsBeyondColumns {
 public:
  explicit ArgumentsBeyondColumns(const Scan& scan);

  [[nodiscard]] bool are_recorded() const { return arguments_.contains(""); }
  const std::string& of(const Row& row);

 private:
  const Scan& scan_;
  Provenance::Texts arguments_;
  /// The variables whose labels stand for more than themselves, and the parameters that they give.
  std::vector<std::size_t> labelled_;
  std::vector<std::string> members_;
  std::map<std::vector<double>, std::string> known_;
  std::vector<double> labels_;
};

}  // namespace isopleth
