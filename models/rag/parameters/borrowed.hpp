// The parameters that `rag` takes from `serving`, and hands on to it.
#pragma once

#include <utility>
#include <vector>

#include "models/rag/parameters/stages.hpp"
#include "models/serving/declarations.hpp"

namespace isopleth::rag {

class BorrowedParameters {
 public:
  /// Declares them in `group`, with `prefix` before their names.
  BorrowedParameters(const ParameterGroup& group, std::initializer_list<std::string> names,
                     const std::string& prefix = "") {
    const ModelSpec& serving = serving::declarations().spec;
    for (const std::string& name : names) {
      Parameter parameter = serving.parameters[serving.parameter_index(name)];
      parameter.name = prefix + name;
      parameter.group = group.name;
      parameter.stage = name == "gpu_price" ? price_stage : plan_stage;
      std::erase_if(parameter.follows,
                    [](const std::string& other) { return other != "gpu" && other != "llm"; });
      if (name == "llm") {
        parameter.fallback = "llama-3.1-8b";
        parameter.is_circumstance = false;  // Here its quality is weighed against its cost.
      }
      places_.emplace_back(group.spec.parameters.size(), serving.parameter_index(name));
      group.spec.parameters.push_back(std::move(parameter));
    }
  }

  /// The number of each here, and in `serving`.
  using Places = std::vector<std::pair<std::size_t, std::size_t>>;
  [[nodiscard]] const Places& places() const { return places_; }

 private:
  Places places_;
};

}  // namespace isopleth::rag
