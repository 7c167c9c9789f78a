// The lengths of prompts and answers, and the prefixes that they share.
#pragma once

#include "models/serving/parameters/stages.hpp"
#include "models/serving/workload/workload.hpp"

namespace isopleth::serving {

class LengthParameters {
  ParameterGroup group_;

  Key<Count> input_len_ = group_.add_count(load_stage, most_tokens,
                                           {.name = "input_len",
                                            .meaning = "Tokens in a prompt",
                                            .fallback = "1024",
                                            .is_circumstance = true});
  Key<Count> output_len_ = group_.add_count(load_stage, most_tokens,
                                            {.name = "output_len",
                                             .meaning = "Tokens in an answer",
                                             .fallback = "256",
                                             .is_circumstance = true});
  Key<double> length_spread_ = group_.add<double>(
      load_stage, {.name = "length_spread",
                   .meaning = "Lengths are uniform from 1 - spread to 1 times those figures",
                   .minimum = 0,
                   .maximum = 1,
                   .fallback = "0",
                   .is_circumstance = true});
  Key<double> output_sigma_ = group_.add<double>(
      load_stage,
      {.name = "output_sigma",
       .meaning = "Gives generated lengths a log-normal tail of this sigma, and the same mean",
       .minimum = 0,
       .maximum = 3,
       .fallback = "0",
       .is_circumstance = true});
  Key<Count> max_output_len_ = group_.add_count(load_stage, most_tokens,
                                                {.name = "max_output_len",
                                                 .meaning = "Where a round's generation is cut off",
                                                 .otherwise = "no limit"});
  Key<Count> prefix_len_ =
      group_.add_count(load_stage, most_tokens,
                       {.name = "prefix_len",
                        .meaning = "Tokens at the start of a prompt that others share",
                        .minimum = 0,
                        .fallback = "0",
                        .is_circumstance = true});
  Key<Count> prefixes_ = group_.add_count(load_stage, most_requests,
                                          {.name = "prefixes",
                                           .meaning = "Different such beginnings, equally likely",
                                           .fallback = "1",
                                           .is_circumstance = true});
  Key<bool> warm_cache_ = group_.add<bool>(
      load_stage, {.name = "warm_cache",
                   .meaning = "Whether the run starts with as many of them cached as fit",
                   .fallback = "true"});

 public:
  explicit LengthParameters(ModelSpec& spec) : group_{spec, "Load"} {}

  /// Into a pattern that has its trace, if any.
  void read(const Point& point, Pattern& pattern) const {
    pattern.output_sigma = point[output_sigma_];
    pattern.longest_output = point.value_or(max_output_len_, no_longest_output);
    if (pattern.trace != nullptr) return;
    pattern.input = point[input_len_];
    pattern.output = point[output_len_];
    pattern.spread = point[length_spread_];
    pattern.prefix_tokens = point[prefix_len_];
    pattern.prefixes = point[prefixes_];
    pattern.warm_cache = point[warm_cache_];
  }

  void explain(Explanation& result, const Pattern& pattern) const {
    if (pattern.trace != nullptr) {
      result.moot_if(true, "the trace gives the requests", input_len_, output_len_, length_spread_,
                     prefix_len_, prefixes_, warm_cache_);
      return;
    }
    result.moot_if(pattern.prefix_tokens == 0, "prefix_len is 0", prefixes_, warm_cache_);
    result.moot_if(pattern.prefix_tokens > 0 && pattern.group > 0,
                   "rollouts follow new weights, which empty the cache", warm_cache_);
    result.note_if(pattern.prefix_tokens > pattern.shortest(pattern.input),
                   "Prompts shorter than prefix_len share nothing.");
  }
};

}  // namespace isopleth::serving
