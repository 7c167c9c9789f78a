// How much is trained on, and in what batches.
#pragma once

#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

struct Work {
  Count seq_len = 1, micro_batch = 1, global_batch = 1;
  /// Zero where a sequence is one document.
  Count document_len = 0;
  /// Otherwise each site chooses its own.
  bool has_micro_batch = false;
  double tokens = 0;
  bool equal_loss = false;

  [[nodiscard]] double batch_tokens() const { return real(global_batch) * real(seq_len); }
};

class WorkParameters {
  ParameterGroup group_;

  Key<Count> seq_len_ = group_.add_count(layer_stage, most_tokens_in_a_row,
                                         {.name = "seq_len",
                                          .meaning = "Tokens in a sequence",
                                          .fallback = "4096",
                                          .is_circumstance = true});
  Key<Count> document_len_ = group_.add_count(
      layer_stage, most_tokens_in_a_row,
      {.name = "document_len",
       .meaning =
           "Tokens in each of the documents packed into a sequence, which a mask keeps apart",
       .otherwise = "seq_len",
       .follows = {"seq_len"},
       .is_circumstance = true});
  Key<Count> micro_batch_ = group_.add_count(
      layer_stage, most_ways,
      {.name = "micro_batch", .meaning = "Sequences in one pass", .fallback = "1"});
  Key<Count> global_batch_ = group_.add_count(step_stage, 1e12,
                                              {.name = "global_batch",
                                               .meaning = "Sequences a step, over all islands",
                                               .fallback = "1024"});
  Key<double> tokens_ = group_.add<double>(run_stage, {.name = "tokens",
                                                       .meaning = "Tokens in the whole run",
                                                       .unit = "tokens",
                                                       .minimum = 1,
                                                       .maximum = 1e20,
                                                       .fallback = "1T",
                                                       .is_circumstance = true});
  Key<bool> equal_loss_ = group_.add<bool>(
      run_stage,
      {.name = "equal_loss",
       .meaning =
           "Whether token_overhead is trained and paid for; on in a sweep that varies the loss",
       .fallback = "false",
       .on_where_varied = {"global_batch",
                           "seq_len",
                           "tokens",
                           "islands",
                           "wan_pp",
                           "sites",
                           "use_sites",
                           "topology",
                           "gossip_peers",
                           "sync",
                           "inner_steps",
                           "overlap_steps",
                           "sync_bits",
                           "llm",
                           "layers",
                           "hidden",
                           "heads",
                           "kv_heads",
                           "head_dim",
                           "ffn",
                           "gated_mlp",
                           "experts",
                           "experts_per_token",
                           "expert_ffn"}});

 public:
  explicit WorkParameters(ModelSpec& spec) : group_{spec, "Work"} {}

  [[nodiscard, gnu::always_inline]] Work read(const Point& point) const {
    return {.seq_len = point[seq_len_],
            .micro_batch = point[micro_batch_],
            .global_batch = point[global_batch_],
            .document_len = point.value_or(document_len_, Count{0}),
            .has_micro_batch = point.given(micro_batch_),
            .tokens = point[tokens_],
            .equal_loss = point[equal_loss_]};
  }

  void explain(Explanation& result, const Point& point) const {
    result.follow(document_len_, point[seq_len_]);
    result.moot_if(point.value_or(document_len_, Count{0}) > point[seq_len_],
                   "a document is cut at seq_len", document_len_);
  }

  void explain_adapters(Explanation& result) const {
    result.moot_if(true, "no loss is predicted for adapters", equal_loss_);
  }

  void explain_with_sites(Explanation& result) const { result.supersede(micro_batch_); }
};

}  // namespace isopleth::training
