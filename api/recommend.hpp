// From a question to a plan: screens a model's whole space in closed form, confirms the finalists
// with events, and leaves the study in a folder. Every rank of the context's host makes the call.
#pragma once

#include "api/points.hpp"

namespace isopleth::api {

struct RecommendQuery {
  std::string model;
  /// Each `name=value`: the model's parameters, `gpus` and `deadline`. `gpu` may list several.
  std::vector<std::string> assignments;
  std::filesystem::path folder;
  /// A launch command or config, to compare with.
  std::optional<std::string> from{};
  std::string checkpoint{};
  std::optional<std::string> threads{};
  /// Replaces files in the folder that have been edited.
  bool force = false;
};

/// A row for each plan, the pick first.
Answer recommend(const Context& context, const RecommendQuery& query, RowSink& rows);

}  // namespace isopleth::api
