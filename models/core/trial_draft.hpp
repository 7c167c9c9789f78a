// A plan on its way to becoming a trial run. Parameters go by their names, as in the table that the
// run ends up in.
#pragma once

#include <numeric>

#include "models/core/model.hpp"

namespace isopleth {

class TrialDraft {
 public:
  TrialDraft(const Model& model, PointValues plan) : model_(&model), point_(std::move(plan)) {}

  [[nodiscard]] const PointValues& point() const { return point_; }
  [[nodiscard]] bool gives(std::string_view name) const { return point_.given[index(name)] != 0; }

  /// Given, or else as the model takes it; 1 if it takes none.
  [[nodiscard]] Count count(std::string_view name) const {
    const std::size_t parameter = index(name);
    if (!std::isnan(point_.values[parameter])) return static_cast<Count>(point_.values[parameter]);
    for (const auto& [followed, value] : model_->explain(point_.point()).followed) {
      if (followed == parameter) return static_cast<Count>(value);
    }
    return 1;
  }

  void set(std::string_view name, Count value) { point_.give(index(name), real(value)); }

  /// To the greatest value that divides both its own and `whole`, which it returns.
  Count fit_into(std::string_view name, Count whole) {
    if (!gives(name)) return 1;
    set(name, std::gcd(count(name), whole));
    return count(name);
  }

  void copy(std::string_view from, std::string_view to) {
    if (gives(from)) point_.give(index(to), point_.values[index(from)]);
  }

  /// Each is the name of a parameter, or of a group of them.
  void leave_out(std::initializer_list<std::string_view> names) {
    const std::vector<Parameter>& parameters = model_->spec().parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Parameter& one = parameters[i];
      if (std::ranges::count(names, one.name) + std::ranges::count(names, one.group) == 0) continue;
      point_.values[i] = one.fallback.empty() ? no_value : parse_value(one, one.fallback);
      point_.given[i] = 0;
    }
  }

 private:
  [[nodiscard]] std::size_t index(std::string_view name) const {
    return model_->spec().parameter_index(name);
  }

  const Model* model_;
  PointValues point_;
};

}  // namespace isopleth
