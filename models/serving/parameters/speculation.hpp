// Speculative decoding: what drafts, how much, and how often it is right.
#pragma once

#include <vector>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/serving/cost/speculation.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

inline constexpr double most_drafts = 64;

class SpeculationParameters {
  ParameterGroup group_;

  Key<Count> speculative_tokens_ =
      group_.add_count(setup_stage, most_drafts,
                       {.name = "speculative_tokens",
                        .meaning = "Tokens drafted for each sequence in a step",
                        .minimum = 0,
                        .otherwise = "as many as acceptance_by_position lists, or none",
                        .follows = {"acceptance_by_position"}});
  Key<double> acceptance_rate_ = group_.add<double>(
      setup_stage,
      {.name = "acceptance_rate",
       .meaning = "The chance that a drafted token is accepted, if those before it were. The "
                  "default is not for multi-token-prediction layers, which have their own",
       .minimum = 0,
       .maximum = 1,
       .fallback = "0.8",
       .is_circumstance = true});

 public:
  SourceKey<std::vector<double>> acceptance_by_position = group_.add_source<std::vector<double>>(
      setup_stage,
      [](const std::string& text, const auto& /*folder*/, auto& /*files*/) {
        return parse_acceptance(text);
      },
      {.name = "acceptance_by_position",
       .meaning = "The share of all drafts accepted at each position, as vLLM logs it: 0.9,0.7,0.4",
       .otherwise = "powers of acceptance_rate",
       .is_circumstance = true});

  SourceKey<Llm> draft_llm =
      group_.add_source<Llm>(setup_stage, load_llm,
                             {.name = "draft_llm",
                              .meaning = "The LLM that drafts: a built-in name or a config.json",
                              .otherwise = "the draft_head"});

 private:
  Key<bool> draft_head_ = group_.add<bool>(
      setup_stage,
      {.name = "draft_head",
       .meaning = "Whether the LLM has one more layer that drafts: its own multi-token head, "
                  "or one such as EAGLE's",
       .otherwise = "true if its config has multi-token-prediction layers",
       .follows = {"llm"}});

  [[nodiscard]] bool assumes_acceptance(const Point& point) const {
    return !point.given(acceptance_rate_) && !point.has(acceptance_by_position);
  }
  [[nodiscard]] bool assumes_own_layers(const Point& point, const Llm& llm) const {
    return !llm.draft_layers.empty() && !point.has(draft_llm) && assumes_acceptance(point);
  }

 public:
  explicit SpeculationParameters(ModelSpec& spec) : group_{spec, "Engine"} {}

  /// `listed` is the value of `acceptance_by_position`, if it has one. Throws an `InputError` if
  /// the parameters do not go together.
  [[nodiscard]] Speculation read(const Point& point, const Llm& llm,
                                 const std::vector<double>* listed) const {
    if (assumes_own_layers(point, llm))
      return Speculation::by_own_layers(point.value_or(speculative_tokens_, 0),
                                        std::ssize(llm.draft_layers));
    if (listed == nullptr)
      return Speculation::at_rate(point.value_or(speculative_tokens_, 0), point[acceptance_rate_]);
    if (point.given(acceptance_rate_))
      throw InputError(
          "acceptance_rate and acceptance_by_position say the same thing; give one of them");
    const Count tokens = point.value_or(speculative_tokens_, std::ssize(*listed));
    if (tokens > std::ssize(*listed))
      throw InputError(
          "speculative_tokens is {}, but acceptance_by_position has {}; give a share for each",
          tokens, counted(listed->size(), "position"));
    return {{listed->begin(), listed->begin() + tokens}};
  }

  [[nodiscard]] bool has_draft_head(const Point& point, const Llm& llm) const {
    return point.value_or(draft_head_, !llm.draft_layers.empty());
  }

  void explain(Explanation& result, const Point& point, const Llm& llm, Count drafts) const {
    result.follow(speculative_tokens_, drafts);
    result.moot_if(drafts == 0, "nothing is drafted", acceptance_rate_, acceptance_by_position,
                   draft_llm, draft_head_);
    result.moot_if(drafts > 0 && point.has(draft_llm), "draft_llm drafts", draft_head_);
    result.follow(draft_head_, has_draft_head(point, llm));
    const bool is_own = drafts > 0 && assumes_own_layers(point, llm);
    if (is_own || point.has(acceptance_by_position)) result.supersede(acceptance_rate_);
    result.caveat_if(
        drafts > 0 && assumes_acceptance(point), "acceptance_rate",
        "acceptance_rate is assumed{}; it depends on the draft and the text, so measure yours.",
        is_own ? ": 0.85 for each multi-token-prediction layer, and 0.6 for each further token"
               : "");
  }
};

}  // namespace isopleth::serving
