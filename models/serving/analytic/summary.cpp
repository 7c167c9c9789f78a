#include "models/serving/analytic/summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "models/core/normal.hpp"
#include "models/serving/workload/prefix_cache.hpp"
#include "models/serving/workload/rounds.hpp"

namespace isopleth::serving {
namespace {

constexpr std::array trace_strata = {0.15, 0.3,  0.45, 0.6,   0.75,  0.85,
                                     0.92, 0.96, 0.98, 0.988, 0.996, 1.0};
constexpr std::array answer_edges = {0.04, 0.12, 0.3, 0.6, 1.0};
constexpr std::array uniform_strata = {0.4, 0.8, 0.97, 1.0};

std::vector<Request> lattice_of(const Pattern& pattern) {
  // Neighbouring Fibonacci numbers spread the points evenly over both lengths.
  const bool has_tail = pattern.output_sigma > 0;
  const int points = has_tail ? 987 : (pattern.spread > 0 ? 89 : 1);
  const int stride = has_tail ? 610 : 55;
  constexpr int tail_stride = 419;
  const auto length = [&](Count longest, int point) {
    const Count shortest = pattern.shortest(longest);
    return static_cast<std::int32_t>(shortest + (longest - shortest + 1) * (2 * point + 1) /
                                                    (Count{2} * points));
  };
  std::vector<Request> lattice;
  lattice.reserve(static_cast<std::size_t>(points));
  for (int i = 0; i < points; ++i) {
    const Count visible = length(pattern.output, (i * stride + stride / 2) % points);
    const double deviations =
        has_tail ? upper_quantile((i * tail_stride % points + 0.5) / points) : 0;
    lattice.push_back(
        {.input = length(pattern.input, i),
         .output =
             generate(pattern, visible, real(visible) / real(pattern.output), deviations).all});
  }
  return lattice;
}

std::vector<Stratum> stratify(std::vector<std::int32_t> inputs, std::span<const double> edges) {
  std::ranges::sort(inputs);
  std::vector<Stratum> strata;
  Count first = 0;
  for (const double edge : edges) {
    const Count last = std::llround(edge * real(std::ssize(inputs)));
    if (last == first) continue;
    Stratum stratum{.share = real(last - first) / real(std::ssize(inputs))};
    for (auto input = inputs.begin() + first; input != inputs.begin() + last; ++input) {
      stratum.tokens += *input;
      stratum.root_mean_square += real(*input) * real(*input);
    }
    stratum.tokens /= real(last - first);
    stratum.root_mean_square = std::sqrt(stratum.root_mean_square / real(last - first));
    strata.push_back(stratum);
    first = last;
  }
  return strata;
}

std::vector<AnswerKind> classify(std::vector<std::int32_t> steps) {
  std::ranges::sort(steps);
  std::vector<AnswerKind> kinds;
  Count first = 0;
  for (const double edge : answer_edges) {
    const Count last = std::llround(edge * real(std::ssize(steps)));
    if (last == first) continue;
    double inverses = 0;
    for (auto each = steps.begin() + first; each != steps.begin() + last; ++each)
      inverses += 1 / real(*each);
    kinds.push_back({real(last - first) / real(std::ssize(steps)), real(last - first) / inverses});
    first = last;
  }
  return kinds;
}

struct Moments {
  double weight = 0, sum = 0, squares = 0;

  void add(double value, double times = 1) {
    weight += times;
    sum += times * value;
    squares += times * value * value;
  }
  [[nodiscard]] double mean() const { return weight > 0 ? sum / weight : 0; }
  [[nodiscard]] double deviation() const {
    return weight > 0 ? std::sqrt(std::max(0.0, squares / weight - mean() * mean())) : 0;
  }
};

Lengths measure(std::span<const Request> requests, LengthLimits longest,
                std::span<const Window> windows, std::span<const double> edges) {
  Moments input;
  Moments output;
  Moments inverse_steps;
  Moments context;
  InWindows kept{};
  InWindows attended{};
  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> answers;
  inputs.reserve(requests.size());
  answers.reserve(requests.size());
  for (const Request& request : requests) {
    if (request.input > longest.prompt || last_context(request) > longest.context) continue;
    inputs.push_back(request.input);
    input.add(request.input);
    output.add(request.output);
    const double steps = request.output - 1;
    if (steps == 0) continue;
    answers.push_back(request.output - 1);
    inverse_steps.add(1 / steps);
    context.add(request.input + request.output / 2.0, steps);
    const double first = request.input;
    for (std::size_t i = 0; i < windows.size(); ++i) {
      kept.at(i) += windows[i].all_kept(first + steps) - windows[i].all_kept(first);
      attended.at(i) += windows[i].all_attended(first + steps) - windows[i].all_attended(first);
    }
  }
  if (inputs.empty()) return {.rejected_share = 1};
  for (std::size_t i = 0; i < windows.size(); ++i) {
    kept.at(i) = context.weight > 0 ? kept.at(i) / context.weight : windows[i].kept(input.mean());
    attended.at(i) = context.weight > 0 ? attended.at(i) / context.weight : kept.at(i);
  }
  return {.rejected_share = 1 - input.weight / real(std::ssize(requests)),
          .prompts = stratify(std::move(inputs), edges),
          .input = input.mean(),
          .input_deviation = input.deviation(),
          .output = output.mean(),
          .output_deviation = output.deviation(),
          .longest_steps = answers.empty() ? 0 : real(std::ranges::max(answers)),
          .decoding_share = inverse_steps.weight / input.weight,
          .mean_inverse_steps = inverse_steps.mean(),
          .answers = classify(std::move(answers)),
          .context = context.weight > 0 ? context.mean() : input.mean(),
          .context_deviation = context.deviation(),
          .kept = kept,
          .attended = attended};
}

double gap_variance_of(std::span<const Request> requests) {
  Moments gap;
  for (std::size_t i = 1; i < requests.size(); ++i)
    gap.add(requests[i].arrival - requests[i - 1].arrival);
  return gap.deviation() * gap.deviation();
}

}  // namespace

/// By renewal theory. The last step overshoots the answer's end.
Lengths Lengths::in_steps(const Speculation* speculation) const {
  Lengths stepped = *this;
  const double tokens = output - 1;
  if (speculation == nullptr || tokens == 0) return stepped;
  const double mean = speculation->mean_tokens();
  const double square = speculation->mean_squared_tokens();
  const double steps =
      std::clamp((tokens + (square - mean) / (2 * mean)) / mean, std::min(1.0, tokens), tokens);
  const double deviation =
      std::sqrt(tokens * std::max(0.0, square - mean * mean) / std::pow(mean, 3));
  stepped.steps_per_token = steps / tokens;
  stepped.luck = deviation / steps;
  stepped.output_deviation = std::hypot(output_deviation / mean, deviation);
  constexpr double worst_luck = 3;
  stepped.longest_steps = longest_steps * stepped.steps_per_token + worst_luck * deviation;
  stepped.mean_inverse_steps /= stepped.steps_per_token;
  for (AnswerKind& kind : stepped.answers) kind.steps *= stepped.steps_per_token;
  return stepped;
}

Lengths Lengths::prompts_only(std::span<const Window> windows) const {
  InWindows inside{};
  std::ranges::transform(windows, inside.begin(),
                         [&](const Window& window) { return window.kept(input); });
  return {.rejected_share = rejected_share,
          .prompts = prompts,
          .input = input,
          .input_deviation = input_deviation,
          .output = 1,
          .context = input,
          .context_deviation = input_deviation,
          .kept = inside,
          .attended = inside};
}

WorkloadSummary::WorkloadSummary(const Pattern& pattern, std::uint64_t seed,
                                 std::vector<Window> windows)
    : pattern_(pattern), windows_(std::move(windows)) {
  if (pattern.trace != nullptr) {
    workload_ = make_workload(pattern, seed);
    if (pattern.trace->has_arrivals)
      pattern_.gap_variance = std::min(1.0, gap_variance_of(workload_.requests));
  } else {
    lattice_ = lattice_of(pattern);
  }
  for (const Request& request : lattice_.empty() ? requests() : lattice_) {
    longest_request_ = std::max(longest_request_, last_context(request));
    all_tokens_ += real(last_context(request));
  }
}

const Lengths& WorkloadSummary::lengths(LengthLimits longest) {
  const LengthLimits limit{std::min(longest.prompt, longest_request_),
                           std::min(longest.context, longest_request_)};
  if (limit != summarised_up_to_) {
    lengths_ = lattice_.empty() ? measure(workload_.requests, limit, windows_, trace_strata)
                                : measure(lattice_, limit, windows_, uniform_strata);
    lengths_.hidden =
        std::min(real(pattern_.reasoning) * (1 - pattern_.spread / 2), lengths_.output - 1);
    summarised_up_to_ = limit;
  }
  return lengths_;
}

double WorkloadSummary::shareable() const {
  if (workload_.prefix_blocks.empty()) return 0;
  const double blocks =
      real(std::ssize(workload_.prefix_blocks)) / real(std::ssize(workload_.requests));
  return std::min(1.0, blocks * workload_.prefix_block_tokens / lengths_.context);
}

/// Replays are kept, at sizes half an octave apart, so that a sweep needs few.
double WorkloadSummary::hit_rate(Count caches, double idle_tokens) {
  if (workload_.prefix_blocks.empty()) return 0;
  const double blocks = std::clamp(
      idle_tokens / workload_.prefix_block_tokens, 1.0,
      all_tokens_ / workload_.prefix_block_tokens + real(std::ssize(workload_.prefix_blocks)));
  const double place = 2 * std::log2(blocks);
  const int below = static_cast<int>(place);
  return std::lerp(replayed_hit_rate(caches, below), replayed_hit_rate(caches, below + 1),
                   place - below);
}

double WorkloadSummary::replayed_hit_rate(Count caches, int half_octaves) {
  const auto [known, is_new] = hit_rates_.try_emplace({caches, half_octaves});
  if (!is_new) return known->second;
  std::vector<PrefixCache> all(
      std::min(static_cast<std::size_t>(caches), workload_.requests.size()));
  Moments hits;
  for (std::size_t i = 0; i < workload_.requests.size(); ++i) {
    const Request& request = workload_.requests[i];
    const PrefixCache::Prefix prefix = prefix_of(workload_, request);
    PrefixCache& cache = all[i % all.size()];
    const Count found = std::min<Count>(
        request.input - 1, cache.match(prefix).present * workload_.prefix_block_tokens);
    hits.add(real(found) / request.input, request.input);
    cache.hold(prefix);
    cache.release_unshared(real(last_context(request)) / workload_.prefix_block_tokens -
                           request.blocks);
    cache.release(prefix, request.blocks);
    cache.evict_down_to(std::exp2(half_octaves / 2.0));
  }
  return known->second = hits.mean();
}

}  // namespace isopleth::serving
