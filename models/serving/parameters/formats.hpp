// The number formats of the weights and the KV cache. By default they are the checkpoint's.
#pragma once

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/llm.hpp"
#include "models/serving/cost/layout.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

class FormatParameters {
  ParameterGroup group_;

  Key<WeightFormat> weight_dtype_ = group_.add<WeightFormat>(
      setup_stage,
      {.name = "weight_dtype",
       .meaning = "Format of the weights; four bits apply to the experts, or else to the layers",
       .choices = weight_format_names.list(),
       .otherwise = "as the LLM was released",
       .follows = {"llm"}});
  Key<Fp8Scaling> fp8_scaling_ = group_.add<Fp8Scaling>(
      setup_stage,
      {.name = "fp8_scaling",
       .meaning = "Whether FP8 weights have a scale for each tensor or row, or for each block of "
                  "128 by 128",
       .choices = fp8_scaling_names.list(),
       .otherwise = "as released; or block for an LLM with experts, and else tensor",
       .follows = {"llm"}});
  Key<CacheFormat> kv_dtype_ = group_.add<CacheFormat>(
      setup_stage, {.name = "kv_dtype",
                    .meaning = "Format of the KV cache",
                    .choices = cache_format_names.list(),
                    .otherwise = "fp8 if the checkpoint has scales for that, and else bf16",
                    .follows = {"llm"}});

 public:
  explicit FormatParameters(ModelSpec& spec) : group_{spec, "LLM"} {}

  /// Of the LLM, or of its draft.
  [[nodiscard]] Quantization weights(const Point& point, const Llm& llm) const {
    return requantized(llm, point.find(weight_dtype_), point.find(fp8_scaling_));
  }
  [[nodiscard]] CacheFormat cache(const Point& point, const Llm& llm) const {
    return point.value_or(kv_dtype_,
                          llm.quantization.fp8_cache ? CacheFormat::fp8 : CacheFormat::bf16);
  }

  /// `parameter` is the one that names the LLM.
  void check(const Point& point, const Llm& llm, const char* parameter) const {
    if (llm.quantization.unread.empty() || point.has(weight_dtype_)) return;
    throw InputError(
        "{}: in its quantization_config, {}; give weight_dtype to serve it in one of {}", parameter,
        llm.quantization.unread, join(weight_format_names.list(), ", "));
  }

  void explain(Explanation& result, const Point& point, const Llm& llm) const {
    const WeightEncoding served = weights(point, llm).nominal;
    result.follow(weight_dtype_, served.format);
    result.follow(kv_dtype_, cache(point, llm));
    if (served.format == WeightFormat::fp8)
      result.follow(fp8_scaling_, served.group > 0 ? Fp8Scaling::block : Fp8Scaling::tensor);
    result.moot_if(served.format != WeightFormat::fp8, "weight_dtype is not fp8", fp8_scaling_);
    result.caveat_if(
        bits_of(served.format) == 4 && served != llm.quantization.nominal, "quality",
        "What four-bit weights cost in the quality of answers is not modelled; measure it.");
  }
};

}  // namespace isopleth::serving
