#include "analysis/goal.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {

Score::Score(Scan& scan, const Goal& goal)
    : sign_(goal.maximize ? -1 : 1),
      expression_(at(goal.formula, [&] { return scan.compile(goal.formula); })),
      variable_(index_named(scan.variables(), trim(goal.formula))),
      scan_(&scan) {}

void Score::of_box(std::vector<double>& scores) const {
  scores.resize(volume(scan_->box().extent));
  if (variable_) {
    std::ranges::transform(scan_->column(*variable_), scores.begin(),
                           [sign = sign_](double value) { return sign * value; });
    return;
  }
  for (Index offset = 0; offset < scores.size(); ++offset) {
    scan_->seek(offset);
    scores[offset] = (*this)();
  }
}

std::vector<Goal> search_goals(const CubeLayout& layout) {
  std::vector<Goal> goals;
  for (const auto& [key, formula] : layout.provenance.space_facts) {
    if (key.starts_with("search.")) goals.push_back({formula, key.ends_with("maximize")});
  }
  return goals;
}

std::optional<Goal> goal_for(const CubeLayout& layout, Purpose purpose) {
  for (const CubeVariable& variable : layout.variables) {
    if (variable.purpose == purpose)
      return Goal{variable.name, purpose == Purpose::throughput || purpose == Purpose::requirement};
  }
  return std::nullopt;
}

}  // namespace isopleth
