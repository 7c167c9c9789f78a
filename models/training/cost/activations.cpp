#include "models/training/cost/activations.hpp"

#include <algorithm>

#include "models/training/cost/precision.hpp"
#include "models/training/cost/weights.hpp"

namespace isopleth::training {
namespace {

constexpr Bytes unfused_score_bytes = 5;  // The softmax, its dropout mask and the result.
constexpr Bytes flash_row_bytes = 4;      // One log-sum-exp for each head and token.

bool is_dense_ffn(const BlockShape& shape) {
  return !shape.matrices.empty() && shape.matrices.front().role == WeightRole::dense_ffn;
}

bool is_redone_whole(const BlockShape& shape, Modules modules) {
  return shape.experts > 0 ? has(modules, Module::moe)
                           : has(modules, Module::mlp) && is_dense_ffn(shape);
}

/// Latent attention expands low-rank vectors into a query, a key and a value for every head.
bool has_up_projections(const BlockShape& shape) {
  return !shape.caches.empty() && shape.caches.front().kind == Cache::Kind::latent &&
         shape.kv_heads == shape.heads;
}

bool is_up_projection(const BlockShape& shape, const Matrix& matrix) {
  return has_up_projections(shape) && matrix.role == WeightRole::attention &&
         matrix.split == Matrix::Split::outputs;
}

/// The sum of one side of a block's matrices that have this role and are divided in this way.
double width_of(const std::vector<Matrix>& matrices, WeightRole role, Matrix::Split split,
                Count Matrix::* side) {
  Count width = 0;
  for (const Matrix& matrix : matrices) {
    if (matrix.role == role && matrix.split == split) width += matrix.*side;
  }
  return real(width);
}

/// The values on either side of a feed-forward network's activation function, for one token.
struct FfnValues {
  double before = 0;
  double after = 0;

  FfnValues(const std::vector<Matrix>& matrices, WeightRole role)
      : before(width_of(matrices, role, Matrix::Split::outputs, &Matrix::outputs)),
        after(width_of(matrices, role, Matrix::Split::inputs, &Matrix::inputs)) {}
};

/// Checkpointing by operator keeps the result of a block's first product, third and so on, where
/// each part of a fused matrix counts as one.
double share_of_every_other(const BlockShape& shape, std::size_t index) {
  Count before = 0;
  for (std::size_t i = 0; i < index; ++i) before += shape.matrices[i].fused;
  const Count parts = shape.matrices[index].fused;
  const Count redone = (before + parts) / 2 - before / 2;
  return real(redone) / real(parts);
}

Bytes scores(const BlockShape& shape, const Layout& layout) {
  if (shape.caches.empty() && shape.state.flops == 0) return 0;
  const double rows = layout.tokens() / real(layout.tp) * real(shape.heads);
  if (layout.flash_attention || shape.caches.empty()) return rows * flash_row_bytes;
  return rows * real(layout.seq_len) * unfused_score_bytes;
}

/// Sorts the tensors that a layer's backward pass needs into those kept and those found again.
class Tally {
 public:
  Tally(const Setup& setup, const Layout& layout)
      : llm_(setup.llm),
        layout_(layout),
        hidden_(layout.own_tokens() * real(setup.llm.hidden)),
        // Adapters multiply at 16 bits, and frozen weights need no input for a gradient.
        input_bytes_(layout.memory.freezes_weights() ? bytes_per_value
                                                     : bytes_in(layout.precision)) {}

  [[nodiscard]] Activations of(const LayerKind& kind) {
    for (const BlockShape& shape : kind.blocks) add_block(shape);
    result_.input = stream();
    if (layout_.recompute == Recompute::full) keep_only(stream());
    if (layout_.recompute == Recompute::per_op) keep_only(results_of_operators(kind));
    return result_;
  }

 private:
  [[nodiscard]] bool redoes(Module module) const { return has(modules_, module); }

  [[nodiscard]] Bytes stream() const {
    return real(llm_.residual_streams) * hidden_ * bytes_per_value;
  }

  void add(Bytes bytes, bool is_redone) {
    (is_redone ? result_.recomputed : result_.kept) += bytes;
  }

  void keep_only(Bytes kept) {
    const Bytes all = result_.kept + result_.recomputed;
    result_.kept = std::min(kept, result_.kept);
    result_.recomputed = all - result_.kept;
    if (layout_.recompute == Recompute::full) result_.routed = 0;
    result_.routed = std::min(result_.routed, result_.kept);
  }

  void add_block(const BlockShape& shape) {
    const bool whole = is_redone_whole(shape, modules_);
    // A router, and a block that is redone, read the norm's result at 16 bits.
    const Bytes normed = hidden_ * (whole || shape.experts > 0 ? bytes_per_value : input_bytes_);
    add(stream() + hidden_ * bytes_per_value * real(llm_.norms_per_block - 1), false);
    add(normed, redoes(Module::layernorm));
    add(scores(shape, layout_),
        layout_.recompute == Recompute::selective || redoes(Module::core_attn));

    double rest = real(shape.saved_values);
    if (shape.experts > 0) {
      rest -= add_routed_experts(shape, whole);
      rest -= add_ffn(shape, WeightRole::shared_expert, whole || redoes(Module::shared_experts));
    } else if (is_dense_ffn(shape)) {
      rest -= add_ffn(shape, WeightRole::dense_ffn, whole);
    } else if (redoes(Module::mla_up_proj) && has_up_projections(shape)) {
      rest -= add_up_projections(shape);
    }
    add(token_shares_ * rest * bytes_per_value, whole);
    if (layout_.memory.freezes_weights()) add_adapters(shape, whole);
  }

  /// This and the next two return the block's `saved_values` that they have dealt with. What only a
  /// product reads is kept in that product's format.
  double add_ffn(const BlockShape& shape, WeightRole role, bool is_redone) {
    const FfnValues ffn(shape.matrices, role);
    add(token_shares_ * (ffn.before * bytes_per_value + ffn.after * input_bytes_), is_redone);
    return ffn.before + ffn.after;
  }

  /// The router's weights are applied at the activation function, so no expert's output is kept.
  double add_routed_experts(const BlockShape& shape, bool whole) {
    const FfnValues ffn(shape.expert_matrices, WeightRole::routed_expert);
    const double visits = token_shares_ * real(shape.experts_per_token);
    // Each of an expert's tensor ranks has all of its input and all of its output.
    const double ends = visits * real(shape.routed_values * layout_.expert_tp());
    const Bytes kept_before = result_.kept;
    add(ends * input_bytes_ + visits * ffn.before * bytes_per_value, whole);
    add(visits * ffn.after * input_bytes_, whole || redoes(Module::moe_act));
    result_.routed += result_.kept - kept_before;

    // The plain all-to-all sorts the tokens into a second buffer, and unfused kernels write the
    // activation function's result out.
    const double buffers = layout_.ep == 1 || layout_.dispatcher() == Dispatcher::alltoall ? 2 : 1;
    const double unfused = layout_.tuning.fused_experts ? 0 : visits * ffn.after;
    result_.passing = std::max(result_.passing, (buffers * ends + unfused) * bytes_per_value);
    return real(shape.experts_per_token) * (ffn.before + ffn.after + 2 * real(shape.routed_values));
  }

  /// All goes but the low-rank vectors and attention's own result.
  double add_up_projections(const BlockShape& shape) {
    const auto width = [&](Matrix::Split split, Count Matrix::* side) {
      return width_of(shape.matrices, WeightRole::attention, split, side);
    };
    const double expanded = real(shape.saved_values) -
                            width(Matrix::Split::replicated, &Matrix::outputs) -
                            width(Matrix::Split::inputs, &Matrix::inputs);
    add(token_shares_ * expanded * bytes_per_value, true);
    return expanded;
  }

  /// Each keeps what passes between its two matrices.
  void add_adapters(const BlockShape& shape, bool whole) {
    Count adapters = 0;
    for (const Matrix& matrix : shape.matrices) adapters += is_adapted(matrix) ? matrix.fused : 0;
    add(token_shares_ * real(adapters * layout_.memory.lora_rank) * bytes_per_value, whole);
  }

  /// What torchtitan's policy keeps: the layer's input, and the results of attention, of every
  /// other product and of the exchanges. A compiler drops the last, which backward never reads.
  [[nodiscard]] Bytes results_of_operators(const LayerKind& kind) const {
    double values = 0;
    double last_output = 0;
    for (const BlockShape& shape : kind.blocks) {
      if (is_redone_whole(shape, modules_)) continue;
      for (std::size_t i = 0; i < shape.matrices.size(); ++i) {
        const Matrix& matrix = shape.matrices[i];
        const double kept = 1 - redone_share(shape, i, layout_);
        if (matrix.split == Matrix::Split::inputs) {
          last_output = hidden_ * (layout_.tp > 1 ? 1 : kept);
          values += last_output;
          if (shape.heads > 0 && !redoes(Module::core_attn))
            values += token_shares_ * real(matrix.inputs);
        } else {
          values += kept * token_shares_ * real(matrix.outputs);
        }
      }
      if (shape.experts == 0) continue;
      const FfnValues ffn(shape.expert_matrices, WeightRole::routed_expert);
      values += token_shares_ * real(shape.experts_per_token) *
                (ffn.before + real(shape.routed_values * layout_.expert_tp()));
      last_output = 0;
    }
    return stream() + (values - (layout_.tuning.compile ? last_output : 0)) * bytes_per_value;
  }

  const Llm& llm_;
  const Layout& layout_;
  Modules modules_ = layout_.memory.modules;
  /// Values in one residual stream, and tokens for which a GPU has all of a divided width.
  double hidden_;
  double token_shares_ = layout_.tokens() / real(layout_.tp);
  Bytes input_bytes_;
  Activations result_;
};

}  // namespace

Activations layer_activations(const LayerKind& kind, const Setup& setup, const Layout& layout) {
  return Tally(setup, layout).of(kind);
}

bool has_module(const BlockShape& shape, Module module) {
  switch (module) {
    case Module::core_attn:
      return !shape.caches.empty();
    case Module::mlp:
      return is_dense_ffn(shape);
    case Module::moe:
    case Module::moe_act:
      return shape.experts > 0;
    case Module::shared_experts:
      return FfnValues(shape.matrices, WeightRole::shared_expert).before > 0;
    case Module::mla_up_proj:
      return has_up_projections(shape);
    case Module::layernorm:
      break;
  }
  return true;
}

Redone redone_in(const BlockShape& shape, const Layout& layout) {
  if (!redoes_parts(layout)) return {};
  const Modules modules = layout.memory.modules;
  const bool per_op = layout.recompute == Recompute::per_op;
  const bool whole = is_redone_whole(shape, modules);
  return {.norm = per_op || has(modules, Module::layernorm),
          .elementwise = per_op || whole || (shape.experts > 0 && has(modules, Module::moe_act)),
          .mixing = layout.recompute == Recompute::selective ||
                    (has(modules, Module::core_attn) && !shape.caches.empty()),
          .whole = whole};
}

double redone_share(const BlockShape& shape, std::size_t index, const Layout& layout) {
  if (!redoes_parts(layout)) return 0;
  const Modules modules = layout.memory.modules;
  const Matrix& matrix = shape.matrices[index];
  if (is_redone_whole(shape, modules) ||
      (has(modules, Module::shared_experts) && matrix.role == WeightRole::shared_expert) ||
      (has(modules, Module::mla_up_proj) && is_up_projection(shape, matrix)))
    return 1;
  return layout.recompute == Recompute::per_op ? share_of_every_other(shape, index) : 0;
}

}  // namespace isopleth::training
