// The LLM that is served, and the longest context that it accepts.
#pragma once

#include <algorithm>

#include "models/llm/hf_config.hpp"
#include "models/llm/notes.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

/// Where its config states none, more than any context.
inline Count context_limit_of(const Llm& llm) {
  return llm.longest_context > 0 ? llm.longest_context : Count{1} << 32;
}

class LlmParameters {
  ParameterGroup group_;

 public:
  SourceKey<Llm> source =
      group_.add_source<Llm>(setup_stage, load_llm,
                             {.name = "llm",
                              .meaning = "A built-in LLM or the path of a Hugging Face config.json",
                              .is_circumstance = true});

 private:
  Key<Count> max_model_len_ =
      group_.add_count(setup_stage, 8 * most_tokens,
                       {.name = "max_model_len",
                        .meaning = "The most tokens that a prompt and its answer may have together",
                        .otherwise = "the longest context that the LLM was made for",
                        .follows = {"llm"}});

 public:
  explicit LlmParameters(ModelSpec& spec) : group_{spec, "LLM"} {}

  [[nodiscard]] bool limits_context(const Point& point) const { return point.has(max_model_len_); }

  /// The most tokens that a prompt and its answer may have together. `draft` may be null.
  [[nodiscard]] Count context_limit(const Point& point, const Llm& llm, const Llm* draft) const {
    return point.value_or(
        max_model_len_,
        std::min(context_limit_of(llm), context_limit_of(draft != nullptr ? *draft : llm)));
  }

  /// `limit` is the `context_limit`.
  void explain(Explanation& result, const Point& point, const Llm& llm, Count limit) const {
    note_assumed_sizes(result, llm);
    const Count made_for = llm.longest_context;
    if (made_for > 0) result.follow(max_model_len_, limit);
    result.note_if(made_for == 0 && !point.has(max_model_len_),
                   "The config states no longest context, so none is refused; give max_model_len.");
    result.note_if(made_for > 0 && limit > made_for,
                   "max_model_len is past the {} tokens that the LLM was made for; the engine must "
                   "be told to scale its positions.",
                   made_for);
  }
};

}  // namespace isopleth::serving
