#include "models/serving/deploy/launch/checkpoints.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/value.hpp"
#include "models/llm/checkpoint_name.hpp"
#include "models/llm/hf_config.hpp"

namespace isopleth::serving::launch {
namespace {

bool is_quantized(const WeightEncoding& encoding) { return bits_of(encoding.format) < 16; }

/// An engine turns either kind of 16 bits into the other.
bool serves_as(const WeightEncoding& held, const WeightEncoding& wanted) {
  return held == wanted || (!is_quantized(held) && !is_quantized(wanted));
}

bool can_be_quantized(const WeightEncoding& held, const WantedWeights& wanted) {
  return wanted.can_quantize && !is_quantized(held) &&
         wanted.encoding == usual_encoding(WeightFormat::fp8);
}

std::string_view scaling_name(const WeightEncoding& encoding) {
  return fp8_scaling_names.of(encoding.group > 0 ? Fp8Scaling::block : Fp8Scaling::tensor);
}

/// "weight_dtype=fp8 fp8_scaling=block".
std::string in_parameters(const WeightEncoding& encoding) {
  std::string words = fmt::format("weight_dtype={}", weight_format_names.of(encoding.format));
  if (encoding.format == WeightFormat::fp8)
    words += fmt::format(" fp8_scaling={}", scaling_name(encoding));
  return words;
}

WeightEncoding held_by(const KnownCheckpoint& known, const Llm& llm) {
  return requantized(llm, known.format, known.scaling).nominal;
}

Checkpoint usual_checkpoint(const WantedWeights& wanted) {
  Checkpoint found;
  int best = 0;
  std::string near_miss;
  for (const KnownCheckpoint& known : known_checkpoints()) {
    if (known.llm != lower_case(wanted.source)) continue;
    const WeightEncoding held = held_by(known, wanted.llm);
    const bool is_ready = serves_as(held, wanted.encoding);
    if (known.fp8_cache && !wanted.fp8_cache && !wanted.can_drop_cache_scales) {
      if (is_ready && best == 0)
        near_miss = fmt::format("{} has an FP8 cache; kv_dtype=fp8 plans for it.", known.name);
      continue;
    }
    if (!is_ready && held.format == WeightFormat::fp8 && wanted.encoding.format == held.format)
      near_miss = fmt::format("{} has other scales; fp8_scaling={} plans for it.", known.name,
                              scaling_name(held));
    const int merit = is_ready ? 2 + static_cast<int>(known.fp8_cache == wanted.fp8_cache)
                               : static_cast<int>(can_be_quantized(held, wanted));
    if (merit <= best) continue;
    best = merit;
    found = {known.name, !is_ready, known.fp8_cache, true};
  }
  found.remark = near_miss;
  return found;
}

Checkpoint folder_of_config(const WantedWeights& wanted) {
  const std::filesystem::path config = wanted.source;
  const WeightEncoding& held = wanted.llm.quantization.nominal;
  const bool is_ready = serves_as(held, wanted.encoding);
  if (config.filename() != "config.json" || (!is_ready && !can_be_quantized(held, wanted)))
    return {};
  const std::filesystem::path folder =
      config.is_absolute() ? config.parent_path() : "." / config.parent_path();
  return {folder.string(), !is_ready, wanted.llm.quantization.fp8_cache};
}

Checkpoint users_checkpoint(const WantedWeights& wanted, const std::string& name) {
  const KnownCheckpoint* known = known_checkpoint(name);
  const std::optional<NamedQuantization> named = quantization_named_in(name);
  const bool is_builtin = index_named(builtin_llms().files, lower_case(wanted.source)).has_value();
  if (const auto like = find_builtin_llm_like(name);
      is_builtin && like && *like != lower_case(wanted.source))
    throw InputError("--checkpoint {} is {}, but the plan has llm={}; change one of them",
                     shell_word(name), *like, wanted.source);

  const WeightEncoding held = known != nullptr ? held_by(*known, wanted.llm)
                              : named          ? requantized(wanted.llm, named->format, {}).nominal
                                               : wanted.llm.quantization.nominal;
  Checkpoint found{
      .name = name,
      .is_quantized_on_loading = !named && can_be_quantized(held, wanted),
      .has_fp8_cache = known != nullptr ? known->fp8_cache : wanted.llm.quantization.fp8_cache};
  const bool is_open = named && !named->format;
  if (found.is_quantized_on_loading || (!is_open && serves_as(held, wanted.encoding))) {
    found.is_known = known != nullptr && is_builtin;
    return found;
  }
  if (is_open ? !is_quantized(wanted.encoding)
              : (known != nullptr || named) && held.format != wanted.encoding.format) {
    throw InputError("--checkpoint {} {}, but the plan has {}; change one of them",
                     shell_word(name), is_open ? "is quantised" : "has " + in_parameters(held),
                     in_parameters(wanted.encoding));
  }
  found.warning =
      fmt::format("The prediction is for {}, {} {}.", in_parameters(wanted.encoding),
                  known != nullptr ? "but " + shell_word(name) + " has" : "so see that",
                  known != nullptr ? in_parameters(held) : shell_word(name) + " has that");
  return found;
}

/// The file of this name in a checkpoint that is on this machine.
std::optional<std::string> local_file(const std::string& checkpoint, const char* name,
                                      const std::filesystem::path& folder) {
  if (checkpoint.empty()) return std::nullopt;
  for (const std::filesystem::path& base : {folder, std::filesystem::path()}) {
    std::error_code ignored;
    const std::filesystem::path path = (base / checkpoint / name).lexically_normal();
    if (std::filesystem::is_regular_file(path, ignored)) return path.string();
  }
  return std::nullopt;
}

void set_format(NamedValues& values, const WeightEncoding& encoding) {
  values["weight_dtype"] = weight_format_names.of(encoding.format);
  if (encoding.format == WeightFormat::fp8) values["fp8_scaling"] = scaling_name(encoding);
}

/// What the checkpoint's name says, and the engine's method of quantisation.
NamedValues named_formats(const NamedWeights& weights, const Llm& llm,
                          std::optional<WeightFormat> stated) {
  NamedValues values;
  const bool is_marked = quantization_named_in(weights.checkpoint).has_value();
  if (const KnownCheckpoint* known = known_checkpoint(weights.checkpoint)) {
    if (known->fp8_cache) values["kv_dtype"] = "fp8";
    if (known->scaling) values["fp8_scaling"] = fp8_scaling_names.of(*known->scaling);
    if (known->format && !stated) {
      set_format(values, held_by(*known, llm));
      return values;
    }
    if (is_quantized(llm.quantization.nominal) && !is_marked) return values;
  }
  if (const auto format =
          weight_format_named_in({weights.quantization, weights.checkpoint}, stated)) {
    values["weight_dtype"] = weight_format_names.of(*format);
  } else if (index_of(split(lower_case(weights.checkpoint), "/-_."), "bf16")) {
    values["weight_dtype"] = "bf16";
  }
  // An engine that quantises as it loads has a scale for each tensor.
  if (weights.quantization == "fp8" && !is_marked && !is_quantized(llm.quantization.nominal))
    values["fp8_scaling"] = "tensor";
  return values;
}

/// What the checkpoint holds, by its config if that is here and else by its name.
NamedValues stored_formats(NamedWeights weights, const Llm& llm, std::optional<WeightFormat> stated,
                           const std::filesystem::path& folder) {
  const std::optional<std::string> config = local_file(weights.checkpoint, "config.json", folder);
  if (!config) return named_formats(weights, llm, stated);
  InputFiles files;
  const Quantization own = load_llm(*config, {}, files).quantization;
  NamedValues values;
  if (is_quantized(own.nominal) && own.unread.empty()) {
    if (own.nominal != llm.quantization.nominal) set_format(values, own.nominal);
  } else if (own.unread.empty() &&
             !local_file(weights.checkpoint, "hf_quant_config.json", folder)) {
    weights.checkpoint.clear();
    values = named_formats(weights, llm, stated);
  } else {
    // Older releases of ModelOpt say only in that file that the weights are quantised.
    values = named_formats(weights, llm, stated);
    const auto format = stated ? stated : weight_format_names.find(values["weight_dtype"]);
    if (!format || bits_of(*format) == 16)
      throw InputError(
          "{} is quantised in a way that is not read; give the weight_dtype that it is served in",
          weights.checkpoint);
  }
  if (own.fp8_cache) values["kv_dtype"] = "fp8";
  return values;
}

}  // namespace

Checkpoint choose_checkpoint(const WantedWeights& wanted, const std::string& name) {
  const bool is_builtin = index_named(builtin_llms().files, lower_case(wanted.source)).has_value();
  Checkpoint found = !name.empty() ? users_checkpoint(wanted, name)
                     : is_builtin  ? usual_checkpoint(wanted)
                                   : folder_of_config(wanted);
  if (found.name.empty()) {
    found.name = fmt::format("/path/to/{}-in-{}", is_builtin ? wanted.source : "checkpoint",
                             weight_format_names.of(wanted.encoding.format));
    found.warning = fmt::format("Put a checkpoint with {} in the place of {}.",
                                in_parameters(wanted.encoding), found.name);
  }
  if (found.name.starts_with('-') || terminal_safe(found.name) != found.name)
    throw InputError("the checkpoint {} starts with a dash or has a control character; rename it",
                     shell_word(found.name));
  return found;
}

std::optional<WeightFormat> stated_weight_format(const PointRequest& request) {
  return request.point.point().if_given(
      Key<WeightFormat>{request.spec().parameter_index("weight_dtype")});
}

std::optional<std::string> llm_of(const std::string& checkpoint,
                                  const std::filesystem::path& folder) {
  const std::optional<std::string> config = local_file(checkpoint, "config.json", folder);
  return config ? config : find_builtin_llm_like(checkpoint);
}

NamedValues formats_of(const NamedWeights& weights, const Llm& llm, const PointRequest& given,
                       const std::filesystem::path& folder) {
  NamedValues values = stored_formats(weights, llm, stated_weight_format(given), folder);
  // The parameter would hold for an LLM that drafts too, which has a default of its own.
  if (values.contains("fp8_scaling") &&
      values.at("fp8_scaling") == scaling_name(requantized(llm, WeightFormat::fp8, {}).nominal))
    values.erase("fp8_scaling");
  if (weights.dtype.empty() || weights.dtype == "auto") return values;
  const bool is_half = weights.dtype == "half" || weights.dtype == "float16";
  if (!is_half && weights.dtype != "bfloat16")
    throw InputError("a dtype of {} is not modelled; only those of 16 bits are", weights.dtype);
  const auto stored = values.contains("weight_dtype")
                          ? weight_format_names.find(values.at("weight_dtype"))
                          : llm.quantization.nominal.format;
  if (stored && bits_of(*stored) == 16 && llm.quantization.unread.empty())
    values["weight_dtype"] = is_half ? "fp16" : "bf16";
  return values;
}

}  // namespace isopleth::serving::launch
