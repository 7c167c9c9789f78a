#include "models/training/deploy/size_values.hpp"

#include "models/core/text.hpp"
#include "models/training/declarations.hpp"

namespace isopleth::training {
namespace {

template <class Sizes, class Visit>
void for_each_size(Sizes& sizes, Visit visit) {
  visit("layers", sizes.layers);
  visit("hidden", sizes.hidden);
  visit("heads", sizes.heads);
  visit("kv_heads", sizes.kv_heads);
  visit("head_dim", sizes.head_dim);
  visit("ffn", sizes.ffn);
  visit("vocab", sizes.vocab);
  visit("experts", sizes.experts);
  visit("experts_per_token", sizes.experts_per_token);
  visit("expert_ffn", sizes.expert_ffn);
  visit("gated_mlp", sizes.gated_mlp);
  visit("tied_embeddings", sizes.tied_embeddings);
}

}  // namespace

PlanValues values_in(std::string_view assignments) {
  PlanValues values;
  for (const std::string& assignment : split(assignments)) {
    const auto [name, value] = parse_assignment(assignment);
    values[name] = value;
  }
  return values;
}

PlanValues values_of(const LlmSizes& sizes) {
  PlanValues values;
  for_each_size(sizes, [&](const char* name, const auto& size) {
    if (size) values[name] = fmt::format("{}", *size);
  });
  return values;
}

LlmSizes sizes_in(const PlanValues& values) {
  const ModelSpec& spec = declarations().spec;
  LlmSizes sizes;
  for_each_size(sizes, [&]<class T>(const char* name, std::optional<T>& size) {
    const auto found = values.find(name);
    if (found == values.end() || found->second.empty()) return;
    const Parameter& parameter = spec.parameters[spec.parameter_index(name)];
    size = static_cast<T>(parse_at(name, parameter, found->second));
  });
  return sizes;
}

}  // namespace isopleth::training
