#include "models/training/deploy/megatron_llm.hpp"

#include <ranges>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/reshape.hpp"
#include "models/training/cost/framework.hpp"

namespace isopleth::training {
namespace {

class MegatronLlm {
 public:
  MegatronLlm(const Llm& llm, Flags& flags) : llm_(llm), flags_(flags) {}

  void add() {
    refuse_if(!llm_.known_family, "code of its own");
    refuse_if(llm_.residual_streams > 1 || llm_.mixing_rows > 0, "mixed residual streams");
    refuse_if(llm_.norms_per_block > 1, "norms after each block");
    for (const Layer& layer : llm_.layers) {
      refuse_if(layer.size() != 2 || is_ffn(layer[0]) || !is_ffn(layer[1]),
                "layers that are not attention and then an FFN");
      refuse_if(!holds<GroupedAttention>(layer) && !holds<LatentAttention>(layer) &&
                    !holds<LinearAttention>(layer),
                "compressed attention, convolutions or state spaces");
    }
    flags_.add("num-layers", std::ssize(llm_.layers));
    flags_.add("hidden-size", llm_.hidden);
    const std::optional<GroupedAttention> grouped = common<GroupedAttention>();
    const std::optional<LatentAttention> latent = common<LatentAttention>();
    refuse_if(grouped.has_value() == latent.has_value(), "no one kind of attention");
    if (grouped) add_grouped(*grouped);
    if (latent) add_latent(*latent);
    if (const auto linear = common<LinearAttention>()) add_linear(*linear);
    add_ffns(grouped && grouped->output_bias, grouped && grouped->qkv_bias);
    add_tables();
  }

 private:
  void refuse_if(bool condition, const char* what) const {
    if (!condition) return;
    throw InputError(
        "pretrain_gpt.py of Megatron-LM {} has no definition of this llm, of the family {}, which "
        "has {}",
        framework_releases.of(Framework::megatron), llm_.family, what);
  }

  template <class Kind>
  static bool holds(const Layer& layer) {
    return std::ranges::any_of(layer,
                               [](const Block& b) { return std::holds_alternative<Kind>(b); });
  }

  /// The block of this kind that all layers with one share, whatever their windows.
  template <class Kind>
  [[nodiscard]] std::optional<Kind> common() const {
    std::optional<Kind> found;
    for (const Block& block : std::views::join(llm_.layers)) {
      if (!std::holds_alternative<Kind>(block)) continue;
      Kind own = std::get<Kind>(block);
      if constexpr (std::is_same_v<Kind, GroupedAttention>) {
        if (found && found->reach == Reach{}) found->reach = own.reach;
        if (found && own.reach == Reach{}) own.reach = found->reach;
      }
      refuse_if(found && *found != own, "layers of different sizes");
      found = own;
    }
    return found;
  }

  /// As a Python list with 1 for each layer that has the property: "[0]*3+[1]*58".
  template <class Property>
  void add_pattern(const char* flag, Property has_it) {
    std::vector<std::string> marks;
    marks.reserve(llm_.layers.size());
    for (const Layer& layer : llm_.layers) marks.emplace_back(has_it(layer) ? "1" : "0");
    constexpr std::size_t longest_period = 8;
    for (std::size_t period = 1; period <= std::min(longest_period, marks.size()); ++period) {
      const auto next = marks.begin() + static_cast<std::ptrdiff_t>(period);
      if (marks.size() % period != 0 || !std::equal(next, marks.end(), marks.begin())) continue;
      return flags_.add(
          flag, fmt::format("[{}]*{}", join({marks.begin(), next}, ","), marks.size() / period));
    }
    std::vector<std::string> runs;
    for (auto from = marks.begin(); from != marks.end();) {
      const auto to = std::find(from, marks.end(), *from == "1" ? "0" : "1");
      runs.push_back(fmt::format("[{}]*{}", *from, to - from));
      from = to;
    }
    flags_.add(flag, join(runs, "+"));
  }

  void add_grouped(const GroupedAttention& attention) {
    const Reach::Pattern pattern = attention.reach.pattern;
    refuse_if(pattern == Reach::Pattern::chunked, "chunked attention");
    refuse_if(pattern == Reach::Pattern::sparse, "sparse attention that is not latent");
    refuse_if((attention.value_dim != 0 && attention.value_dim != attention.head_dim) ||
                  attention.q_rank > 0 || attention.keys_give_values || attention.borrows_cache ||
                  attention.relative_dim > 0 || attention.head_convolution > 0 ||
                  (attention.gate != OutputGate::none && attention.gate != OutputGate::per_value),
              "projections of its own in attention");
    flags_.add("num-attention-heads", attention.heads);
    if (attention.kv_heads != attention.heads) {
      flags_.add_if(true, "--group-query-attention");
      flags_.add("num-query-groups", attention.kv_heads);
    }
    flags_.add("kv-channels", attention.head_dim);
    flags_.add_if(attention.qk_norm, "--qk-layernorm");
    flags_.add_if(attention.gate == OutputGate::per_value, "--attention-output-gate");
    if (pattern != Reach::Pattern::sliding) return;
    // The window counts the keys before a query's own.
    flags_.add("window-size", fmt::format("{},0", attention.reach.tokens - 1));
    add_pattern("window-attn-skip-freq", [](const Layer& layer) {
      const auto* own = std::get_if<GroupedAttention>(&layer.front());
      return own != nullptr && own->reach != Reach{};
    });
  }

  void add_latent(const LatentAttention& attention) {
    const bool is_sparse = attention.reach.pattern == Reach::Pattern::sparse;
    refuse_if(attention.gate != OutputGate::none || attention.indexer.pooled > 1 ||
                  (!is_sparse && attention.reach != Reach{}),
              "gates, pools or windows in latent attention");
    flags_.add("num-attention-heads", attention.heads);
    flags_.add_if(true, "--multi-latent-attention --qk-layernorm");
    if (attention.q_rank > 0) flags_.add("q-lora-rank", attention.q_rank);
    flags_.add("kv-lora-rank", attention.kv_rank);
    flags_.add("qk-head-dim", attention.plain_dim);
    flags_.add("qk-pos-emb-head-dim", attention.rotary_dim);
    flags_.add("v-head-dim", attention.value_dim);
    if (!is_sparse) return;
    flags_.add_if(true,
                  "--experimental-attention-variant dsa --dsa-indexer-loss-coeff 0.01 "
                  "--no-rope-fusion --cp-comm-type allgather");
    flags_.add("dsa-indexer-n-heads", attention.indexer.heads);
    flags_.add("dsa-indexer-head-dim", attention.indexer.dim);
    flags_.add("dsa-indexer-topk", attention.reach.tokens);
  }

  void add_linear(const LinearAttention& attention) {
    refuse_if(attention.decay != LinearAttention::Decay::per_head || attention.gate_rank > 0,
              "linear attention other than Gated DeltaNet");
    flags_.add("experimental-attention-variant", "gated_delta_net");
    add_pattern("linear-attention-freq", holds<LinearAttention>);
    flags_.add("linear-num-key-heads", attention.key_heads);
    flags_.add("linear-key-head-dim", attention.key_dim);
    flags_.add("linear-num-value-heads", attention.value_heads);
    flags_.add("linear-value-head-dim", attention.value_dim);
    flags_.add("linear-conv-kernel-dim", attention.convolution);
  }

  void add_ffns(bool has_output_bias, bool has_qkv_bias) {
    const std::optional<DenseFfn> dense = common<DenseFfn>();
    const std::optional<ExpertFfn> routed = common<ExpertFfn>();
    const DenseFfn ffn = dense.value_or(routed.value_or(ExpertFfn{}).expert);
    refuse_if(ffn.bias != has_output_bias, "biases in only some of its products");
    flags_.add("ffn-hidden-size", ffn.width);
    flags_.add_if(ffn.gated, "--swiglu");
    flags_.add_if(!ffn.bias, "--disable-bias-linear");
    flags_.add_if(!ffn.bias && has_qkv_bias, "--add-qkv-bias");
    if (!routed) return;
    refuse_if(routed->router_width > 0, "a router of several layers");
    flags_.add("num-experts", routed->experts);
    flags_.add("moe-router-topk", routed->per_token);
    flags_.add_if(routed->per_token == 1, "--moe-router-pre-softmax");
    flags_.add("moe-ffn-hidden-size", routed->expert.width);
    if (routed->shared_width > 0)
      flags_.add("moe-shared-expert-intermediate-size", routed->shared_width);
    if (routed->latent > 0) flags_.add("moe-latent-size", routed->latent);
    if (dense) add_pattern("moe-layer-freq", holds<ExpertFfn>);
  }

  void add_tables() {
    const bool learns_positions = llm_.other_embeddings > 0;
    refuse_if(
        learns_positions && llm_.other_embeddings != real(llm_.longest_context) * real(llm_.hidden),
        "further tables of embeddings");
    flags_.add_if(!llm_.norm_bias, "--normalization RMSNorm");
    flags_.add_if(!learns_positions, "--position-embedding-type rope");
    flags_.add("vocab-size", llm_.vocab);
    flags_.add_if(!llm_.tied_embeddings, "--untie-embeddings-and-output-weights");
  }

  const Llm& llm_;
  Flags& flags_;
};

}  // namespace

void add_megatron_llm(const Llm& llm, Flags& flags) { MegatronLlm(llm, flags).add(); }

}  // namespace isopleth::training
