// One point of a model, outside any sweep, and what is said of it beside its results.
#pragma once

#include <optional>

#include "models/core/answer.hpp"
#include "models/core/catalog.hpp"
#include "models/core/settings.hpp"

namespace isopleth {

struct PointRequest {
  /// Each of `assignments` is `name=value`.
  PointRequest(const CatalogEntry& model, const std::vector<std::string>& assignments);

  Settings settings;
  /// What was assigned, over the fallbacks.
  PointValues point;
  EvaluatorOptions options{};
  bool names_fidelity = false;

  [[nodiscard]] const ModelSpec& spec() const { return settings.spec(); }
  [[nodiscard]] bool gives(std::string_view parameter) const {
    return point.given[spec().parameter_index(parameter)] != 0;
  }
  void name_fidelity(const std::string& name);
  /// With the fidelity that was named, or else the one that the model chooses there.
  [[nodiscard]] EvaluatorOptions options_at(const PointValues& where) const;
};

struct Remarks {
  /// The defaults that apply, as `name=value`.
  std::vector<std::string> assumed;
  std::vector<std::string> moot;
  std::vector<std::string> caveats;
  std::vector<std::string> notes;

  explicit Remarks(const PointRequest& request);
  void add_sections_to(Answer& answer) const;
};

/// Its bottleneck, or why it is infeasible.
std::string describe_outcome(const ModelSpec& spec, const Outcome& outcome);

}  // namespace isopleth
