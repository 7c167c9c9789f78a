// The LLM that is trained: a known one, one given by its sizes, or a known one with some changed.
#pragma once

#include <algorithm>
#include <optional>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/llm/notes.hpp"
#include "models/llm/reshape.hpp"
#include "models/training/cost/setup.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

class LlmParameters {
  ParameterGroup group_;

  template <class T>
  [[nodiscard]] Key<T> add_size(Parameter parameter, const std::string& without_llm) const {
    parameter.otherwise = "the LLM's" + (without_llm.empty() ? "" : ", or " + without_llm);
    parameter.follows = {"llm", "hidden", "heads", "ffn", "gated_mlp", "experts"};
    if constexpr (std::is_same_v<T, Count>) {
      const double maximum = std::min<double>(parameter.maximum, largest_width);
      return group_.add_count(setup_stage, maximum, std::move(parameter));
    } else {
      return group_.add<T>(setup_stage, std::move(parameter));
    }
  }

 public:
  SourceKey<Llm> source =
      group_.add_source<Llm>(setup_stage, load_llm,
                             {.name = "llm",
                              .meaning = "A built-in LLM or the path of a Hugging Face config.json",
                              .otherwise = "a plain transformer of the sizes given",
                              .is_circumstance = true});

 private:
  Key<Count> layers_ = add_size<Count>(
      {.name = "layers", .meaning = "Transformer layers", .maximum = most_layers}, "");
  Key<Count> hidden_ = add_size<Count>({"hidden", "Width of the residual stream"}, "");
  Key<Count> heads_ = add_size<Count>({"heads", "Attention heads"}, "");
  Key<Count> kv_heads_ = add_size<Count>({"kv_heads", "Key and value heads"}, "heads");
  Key<Count> head_dim_ = add_size<Count>({"head_dim", "Width of one head"}, "hidden / heads");
  Key<Count> ffn_ = add_size<Count>({"ffn", "Width of a dense FFN"}, "4 * hidden");
  Key<bool> gated_mlp_ =
      add_size<bool>({"gated_mlp", "Whether FFNs have a gate, as in SwiGLU"}, "false");
  Key<Count> vocab_ = add_size<Count>({"vocab", "Tokens in the vocabulary"}, "");
  Key<bool> tied_embeddings_ =
      add_size<bool>({"tied_embeddings", "Whether input and output share one table"}, "false");
  Key<Count> experts_ = add_size<Count>(
      {.name = "experts", .meaning = "Routed experts in a layer; 0 or 1 is dense", .minimum = 0},
      "0");
  Key<Count> experts_per_token_ =
      add_size<Count>({"experts_per_token", "Routed experts that a token visits"}, "");
  Key<Count> expert_ffn_ = add_size<Count>({"expert_ffn", "Width of one expert"}, "ffn");

 public:
  explicit LlmParameters(ModelSpec& spec) : group_{spec, "LLM"} {}

  /// `named` is the value of `source`, if it has one. Nothing where the sizes contradict each
  /// other.
  [[nodiscard]] std::optional<Llm> read(const Point& point, const Llm* named) const {
    return reshape(named != nullptr ? *named
                                    : plain_transformer(point[layers_], point[hidden_],
                                                        point[heads_], point[vocab_]),
                   {.layers = point.find(layers_),
                    .hidden = point.find(hidden_),
                    .heads = point.find(heads_),
                    .kv_heads = point.find(kv_heads_),
                    .head_dim = point.find(head_dim_),
                    .ffn = point.find(ffn_),
                    .vocab = point.find(vocab_),
                    .experts = point.find(experts_),
                    .experts_per_token = point.find(experts_per_token_),
                    .expert_ffn = point.find(expert_ffn_),
                    .gated_mlp = point.find(gated_mlp_),
                    .tied_embeddings = point.find(tied_embeddings_)});
  }

  void check(const Point& point) const {
    for (const Key<Count> size : {layers_, hidden_, heads_, vocab_}) {
      if (!point.has(source) && !point.has(size)) {
        throw InputError(
            "training needs an llm, such as llama-3.1-70b or a config.json; or else layers, "
            "hidden, heads and vocab, of which {} is missing",
            group_.spec.parameters[size.index].name);
      }
    }
  }

  void explain(Explanation& result, const Point& point, const Setup& setup, Count seq_len) const {
    const Llm& llm = setup.llm;
    const LlmSizes sizes = sizes_of(llm);
    result.follow(layers_, sizes.layers);
    result.follow(hidden_, sizes.hidden);
    result.follow(heads_, sizes.heads);
    result.follow(kv_heads_, sizes.kv_heads);
    result.follow(head_dim_, sizes.head_dim);
    result.follow(ffn_, sizes.ffn);
    result.follow(vocab_, sizes.vocab);
    result.follow(experts_, sizes.experts);
    result.follow(experts_per_token_, sizes.experts_per_token);
    result.follow(expert_ffn_, sizes.expert_ffn);
    result.follow(gated_mlp_, sizes.gated_mlp);
    result.follow(tied_embeddings_, sizes.tied_embeddings);

    result.moot_if(sizes.experts == 0, "the LLM has no experts", experts_per_token_, expert_ffn_);
    result.moot_if(!sizes.ffn && (point.has(source) || point.has(expert_ffn_)),
                   "every FFN is made of experts, whose width is expert_ffn", ffn_);

    note_assumed_sizes(result, llm);
    result.note_if(llm.longest_context > 0 && seq_len > llm.longest_context,
                   "seq_len is beyond the {} tokens that this LLM was made for.",
                   llm.longest_context);
    const auto is_recurrent_or_sparse = [](const BlockGroup& group) {
      return group.shape.state.flops > 0 || group.shape.index_values() > 0;
    };
    result.caveat_if(std::ranges::any_of(setup.summary.groups, is_recurrent_or_sparse), "layers",
                     "Recurrent and sparse layers are timed at the rate of flash attention, "
                     "which no measured run supports.");
    result.note_if(llm.vision_parameters > 0,
                   "The vision tower's {} parameters are not trained: only the language model is "
                   "timed, held in memory and paid for.",
                   readable_number(llm.vision_parameters));
  }
};

}  // namespace isopleth::training
