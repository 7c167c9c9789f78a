#include "models/serving/cost/iteration.hpp"

#include <cmath>

namespace isopleth::serving {
namespace {

/// The last line of a timing is the host's.
constexpr std::size_t launch_line = 4;

/// An expert pool's GPUs each take a share of the tokens, and a dense pool's a share of each token.
double tokens_on_a_rank(const Deployment& ffn, double all_tokens) {
  return all_tokens / real(ffn.layout.attention_dp);
}

}  // namespace

double graph_size(double sequences) {
  const auto next = [](double whole) {
    return whole <= 2 ? whole : (whole <= 4 ? 4 : 8 * std::ceil(whole / 8));
  };
  // A mean batch lies between two whole ones.
  const double below = std::floor(sequences);
  return std::lerp(next(below), next(below + 1), sequences - below);
}

IterationCost::IterationCost(const ForwardPassCost& pass, const Batching& batching,
                             std::optional<Drafter> drafter, const std::optional<FfnPool>& ffn)
    : pass_(pass),
      batching_(batching),
      drafter_(std::move(drafter)),
      ffn_(ffn),
      reads_(pass.cache_reads(real(decode_tokens()))) {
  batching_.two_batch_overlap = batching.two_batch_overlap && pass.deployment().coupled_ranks() > 1;
  if (!drafter_) return;
  const CacheReads own = drafter_->pass.cache_reads(1);
  const double passes = real(drafter_->speculation.drafts());
  reads_.per_state += passes * own.per_state;
  reads_.per_key += passes * own.per_key;
  reads_.per_limited_key.add(own.per_limited_key, passes);
}

/// The parts that a stage's micro-batch is cut into, so that they overlap one another.
double IterationCost::ways_of(double tokens) const {
  return std::clamp(tokens, 1.0,
                    ffn_ ? ffn_->micro_batches : (batching_.two_batch_overlap ? 2 : 1));
}

/// Decodes spread evenly over a pipeline's micro-batches, and prompts over as many as they fill.
/// They keep their order from stage to stage, so the heaviest sets the pace. The last stage also
/// samples for each, and the fuller the pipeline, the more of that the others wait for.
IterationCost::Piece IterationCost::piece_of(const Batch& batch) const {
  const Deployment& deployment = pass_.deployment();
  const double stages = real(deployment.layout.pp);
  const double decode_ways = std::clamp(batch.decodes, 1.0, stages);
  const double prompt_ways =
      std::clamp(std::max(batch.prompts, batch.prompt_tokens / batching_.max_tokens), 1.0, stages);
  const double pace =
      std::max(1.0, deployment.stage_imbalance * std::max(decode_ways, prompt_ways) / stages);
  const double ways = ways_of(batch.decodes / decode_ways + batch.prompt_tokens / prompt_ways);
  const double of_reads = 1 / (decode_ways * ways);
  const double of_prompts = 1 / (prompt_ways * ways);

  const double decodes = batch.decodes * of_reads;
  const double prompt_tokens = batch.prompt_tokens * of_prompts;
  const double each = real(decode_tokens());
  const bool is_graph = batch.prompt_tokens == 0 && each * decodes <= batching_.graph_tokens;
  const double padded = each * (is_graph ? graph_size(decodes) : decodes);
  return {.times = pace * ways,
          .head_times = std::max(pace, decode_ways * decode_ways / stages) * ways,
          .decodes = decodes,
          .tokens = padded + prompt_tokens,
          .all_tokens = batch.all_tokens * (each * decodes + prompt_tokens) /
                        (batch.decodes + batch.prompt_tokens),
          .sampled = padded + batch.prompts * of_prompts,
          .of_reads = of_reads,
          .of_prompts = of_prompts,
          .is_graph = is_graph};
}

Line IterationCost::reads_of(const Batch& batch, const Piece& piece, Seconds& holds_to) const {
  const MeasuredKernels* tables = pass_.measured();
  if (tables == nullptr || !tables->decodes || batch.decodes == 0) {
    // A few sequences and heads cannot keep the whole GPU reading.
    const Footprint& path = pass_.deployment().path;
    const double fill =
        path.latent_blocks > 0 ? pass_.constants().latent_fill : pass_.constants().attention_fill;
    const double underfill = 1 + fill / (std::max(1.0, piece.decodes) * path.cache_heads);
    return {.slope = underfill * piece.of_reads};
  }
  constexpr double reach = 1.1;
  holds_to = reach * batch.cache_reads;
  const Seconds here = tables->decodes.time(piece.decodes, mean_context(batch));
  const Seconds there = tables->decodes.time(piece.decodes, reach * mean_context(batch));
  const double slope = std::max(0.0, there - here) / (holds_to - batch.cache_reads);
  return {here - slope * batch.cache_reads, slope};
}

/// Only kernels that drive the network themselves can run behind others.
Seconds IterationCost::dispatch_in(const ForwardPassCost& pass, double tokens) const {
  return pass.dispatch(tokens) + (batching_.two_batch_overlap ? 0 : pass.library_delay());
}

/// The first pass also takes in the prompts. Each later one drafts one more token.
Seconds IterationCost::drafting(const Batch& batch) const {
  if (!drafter_) return 0;
  const ForwardPassCost& draft = drafter_->pass;
  const double ranks = batch.all_tokens / (batch.decodes + batch.prompt_tokens);
  const bool is_graph = batch.decodes <= batching_.graph_tokens;
  const double sequences = is_graph ? graph_size(batch.decodes) : batch.decodes;
  const auto pass_over = [&](double tokens) {
    return draft.layers(tokens, ranks * tokens).total() + dispatch_in(draft, tokens) +
           draft.head(sequences).total();
  };
  const double later = real(drafter_->speculation.drafts() - 1) * std::min(1.0, batch.decodes);
  return pass_over(sequences + batch.prompt_tokens) +
         (1 + later) * pass_.constants().draft_us * microsecond +
         (later > 0 ? later * pass_over(sequences) : 0);
}

/// vLLM also has graphs of all but attention, which serve small batches with prompts.
Seconds IterationCost::launches(const Batch& batch, const Piece& piece) const {
  if (piece.is_graph || (piece.tokens <= batching_.graph_tokens &&
                         pass_.deployment().layout.engine == EngineName::vllm))
    return 0;
  const Constants& constants = pass_.constants();
  double blocks = ways_of(batch.decodes + batch.prompt_tokens) * pass_.deployment().path.blocks;
  if (drafter_)
    blocks += drafter_->pass.deployment().path.blocks *
              (batching_.graph_tokens > 0 ? 1 : real(drafter_->speculation.drafts()));
  return blocks / 2 * microsecond *
         (batch.prompt_tokens > 0 ? constants.prefill_launch_us : constants.eager_launch_us);
}

/// A token goes once to each node of the FFN pool that has work for it, which sends one sum back.
/// Inside that node it passes on to every GPU that has a part of one of its experts.
AfLayerTimes IterationCost::relay_of(const Piece& piece, const Line& attention) const {
  const Deployment& ffn = ffn_->pass.deployment();
  const double layers = ffn.path.blocks;
  const double nodes = real(nodes_spanned(ffn.fabric, {ffn.layout.gpus()}));
  const double share = ffn.has_experts() ? 1 / std::min(nodes, real(ffn.layout.ep)) : 1;
  const double values =
      ffn.hidden * nodes *
      (1 - std::pow(1 - share, real(std::max<Count>(1, ffn.path.experts_per_token))));
  const double reached =
      1 - std::pow(1 - 1 / real(ffn.layout.ep), real(ffn.path.experts_per_token));
  const double passed_on = (ffn.has_experts() ? ffn.path.routed_values : ffn.hidden) * reached *
                           (1 - nodes / real(ffn.layout.gpus()));
  const BytesPerSecond inside =
      ffn.fabric.within_node.bandwidth * ffn_->pass.constants().scale_up_efficiency;
  const auto crossing = [&](Bytes each) {
    return std::max(
        {ffn_->attention_link.send(each * values * piece.tokens /
                                   real(pass_.deployment().layout.tp)),
         ffn_->ffn_link.send(each * values * piece.all_tokens / real(ffn.layout.gpus())),
         each * passed_on * piece.all_tokens / inside});
  };
  return {
      .attention = 1 / layers * attention,
      .out = crossing(ffn.arithmetic >= NumberFormat::fp8 ? 1 : bytes_per_activation),
      .ffn = ffn_->pass.layers(tokens_on_a_rank(ffn, piece.all_tokens), piece.all_tokens).total() /
             layers,
      .back = crossing(bytes_per_activation)};
}

IterationCost::Breakdown IterationCost::break_down(const Batch& batch) const {
  const Piece piece = piece_of(batch);
  StepParts layers = pass_.layers(piece.tokens, piece.all_tokens);
  layers.compute += batch.prompt_attention * piece.of_prompts;
  const Seconds dispatch = piece.times * dispatch_in(pass_, piece.tokens);
  const Seconds host = (pass_.constants().iteration_us +
                        pass_.constants().sequence_us * (batch.decodes + batch.prompts)) *
                       microsecond;

  Breakdown result{.parts = {.overhead = host, .draft = drafting(batch)}};
  const Line reads = reads_of(batch, piece, result.timing.holds_to);
  result.reads = piece.times * reads;
  result.parts.add(pass_.head(piece.sampled), piece.head_times);
  const Line around{result.parts.total()};
  result.parts.add(layers, piece.times);
  result.parts.network += dispatch * (2 - ways_of(batch.decodes + batch.prompt_tokens));

  auto& lines = result.timing.lines;
  lines[launch_line] = {std::max(host + launches(batch, piece),
                                 pass_.constants().stream_us * microsecond * batch.decodes)};
  if (ffn_) {
    const AfLayerTimes layer = relay_of(piece, reads + Line{layers.total()});
    const double count = ffn_->pass.deployment().path.blocks;
    result.ffn_work = piece.times * count * layer.ffn;
    std::ranges::transform(ping_pong(layer, count, piece.times), lines.begin(),
                           [&](const Line& line) { return line + around; });
  } else {
    lines[0] = result.reads + Line{result.parts.total()};
    lines[1] = around + Line{dispatch};
  }
  return result;
}

StepParts IterationCost::parts(const Batch& batch) const {
  auto [parts, reads, ffn_work, timing] = break_down(batch);
  parts.cache = reads.at(batch.cache_reads);
  const Line& ruling = timing.ruling(batch.cache_reads);
  if (!ffn_ && &ruling == timing.lines.data()) return parts;
  Seconds& waiting = &ruling == &timing.lines[launch_line]
                         ? parts.overhead
                         : (ffn_ ? parts.ffn_pool : parts.network);
  waiting += std::max(0.0, ruling.at(batch.cache_reads) - parts.total());
  return parts;
}

Bubbles IterationCost::bubbles(const Batch& batch) const {
  if (!ffn_ || batch.decodes == 0) return {};
  const StepParts step = parts(batch);
  return {step.ffn_pool / step.total(), 1 - break_down(batch).ffn_work / step.total()};
}

Watts IterationCost::idle_power() const {
  const auto of = [](const ForwardPassCost& pass, double gpus) {
    return gpus * serving::idle_power(*pass.deployment().gpu, pass.constants());
  };
  const Layout& layout = pass_.deployment().layout;
  return of(pass_, ranks() * real(layout.tp * layout.pp)) +
         (ffn_ ? of(ffn_->pass, real(ffn_->pass.deployment().layout.gpus())) : 0);
}

/// The time is the busiest rank's, but the work is the mean rank's.
Joules IterationCost::energy(const Batch& batch, Seconds time) const {
  const auto of = [&](const ForwardPassCost& pass, double gpus, const Usage& usage) {
    return gpus * working_energy(*pass.deployment().gpu, pass.constants(), usage, time);
  };
  const Piece piece = piece_of(batch);
  const double mean = batch.all_tokens / ranks() / (batch.decodes + batch.prompt_tokens);
  Usage usage =
      piece.times * pass_.usage(mean * piece.tokens, piece.all_tokens, mean * piece.sampled) +
      mean * Usage{batch.cache_reads, batch.prompt_attention};
  if (drafter_) {
    const double passes = batch.decodes > 0 ? real(drafter_->speculation.drafts()) : 1;
    const double tokens = mean * (batch.decodes + batch.prompt_tokens / passes);
    usage = usage + passes * drafter_->pass.usage(tokens, ranks() * tokens, mean * batch.decodes);
  }
  const Layout& layout = pass_.deployment().layout;
  const Joules own = of(pass_, ranks() * real(layout.tp * layout.pp), 1 / real(layout.pp) * usage);
  if (!ffn_) return own;
  const Deployment& ffn = ffn_->pass.deployment();
  return own + of(ffn_->pass, real(ffn.layout.gpus()),
                  piece.times * ffn_->pass.usage(tokens_on_a_rank(ffn, piece.all_tokens),
                                                 piece.all_tokens, 0));
}

Seconds IterationCost::drain(double prompt_tokens, Seconds round) const {
  const double stages = real(pass_.deployment().layout.pp);
  return round * (std::clamp(prompt_tokens / batching_.max_tokens, 1.0, stages) - 1) / stages;
}

void IterationCost::name_extrapolated(const Batch& batch, double longest_prompt,
                                      std::vector<std::string>& names) const {
  const Piece piece = piece_of(batch);
  const auto name_in = [&](const ForwardPassCost& pass, double tokens) {
    const MeasuredKernels* tables = pass.measured();
    if (tables == nullptr) return;
    tables->products.name_extrapolated(names, tokens);
    tables->head.name_extrapolated(names, piece.sampled);
    tables->all_reduce.name_extrapolated(names,
                                         tokens * bytes_per_activation * pass.deployment().hidden);
    tables->all_to_all.name_extrapolated(names, pass.dispatched_bytes(tokens));
    if (batch.decodes > 0)
      tables->decodes.name_extrapolated(names, piece.decodes, mean_context(batch));
    if (batch.prompts > 0) tables->prompts.name_extrapolated(names, 1, longest_prompt);
  };
  name_in(pass_, piece.tokens);
  if (drafter_) name_in(drafter_->pass, batch.decodes + batch.prompt_tokens);
  if (ffn_) name_in(ffn_->pass, tokens_on_a_rank(ffn_->pass.deployment(), piece.all_tokens));
}

}  // namespace isopleth::serving
