#include "api/completion.hpp"

#include "models/llm/hf_config.hpp"
#include "models/machine/gpu.hpp"

namespace isopleth::api {

std::vector<std::string> builtin_names(std::string_view kind, const ModelSpec& spec) {
  Shelf shelf{};
  if (kind == "gpus") shelf = builtin_gpus();
  if (kind == "llms") shelf = builtin_llms();
  if (kind == "profiles") shelf = spec.profiles;
  std::vector<std::string> names;
  names.reserve(shelf.files.size());
  for (const BuiltinFile& file : shelf.files) names.emplace_back(file.name);
  return names;
}

std::vector<std::string> named_values(const ModelSpec& spec, const Parameter& parameter) {
  if (parameter.kind == Kind::boolean) return {"true", "false"};
  if (parameter.kind != Kind::source) return parameter.choices;
  // Those of a part, such as `decode_gpu`, come from the same catalogue as the whole's.
  if (parameter.name.ends_with("gpu")) return builtin_names("gpus");
  if (parameter.name.ends_with("llm")) return builtin_names("llms");
  return parameter.name == "profile" ? builtin_names("profiles", spec) : parameter.choices;
}

}  // namespace isopleth::api
