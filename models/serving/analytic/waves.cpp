#include "models/serving/analytic/waves.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/normal.hpp"

namespace isopleth::serving {
namespace {

/// By how many steps the longest of this many answers passes the mean.
double longest_beyond_mean(const Lengths& lengths, double answers) {
  if (answers <= 1 || lengths.output_deviation == 0) return 0;
  const double sigma =
      std::sqrt(std::log1p(std::pow(lengths.output_deviation / lengths.steps(), 2)));
  return std::min(
      std::max(0.0, lengths.longest_steps - lengths.steps()),
      lengths.steps() * std::max(0.0, std::expm1(sigma * (expected_slowest(answers) - sigma / 2))));
}

Seconds step_with(const ServiceModel& model, double requests) {
  return model.step(std::max(1.0, requests)).time;
}

}  // namespace

/// As wide as an even spread of the same variance.
double scatter_after(const Lengths& lengths, double answers) {
  return lengths.output_deviation * std::sqrt(12 * answers);
}

Ending ending_of(const ServiceModel& model, const Waves& waves, Seconds step) {
  const Lengths& lengths = model.lengths();
  const double steps = lengths.steps();
  if (waves.running <= 1 || steps == 0) return {};
  const double all = waves.running * waves.replicas;
  const double longest = longest_beyond_mean(lengths, all);
  const double drift =
      expected_slowest(all) * lengths.output_deviation * std::sqrt(waves.count - 1);
  // Once waves have run together, the last requests start evenly over one answer's length.
  const double dispersed = steps / 2 * (1 - 1 / waves.running) + longest / 2;
  const double tail =
      std::min(waves.lead / 2 + std::hypot(longest, drift), std::max(dispersed, longest));
  const double dwindling = std::min(tail, steps);
  Ending ending{
      .thinning = dwindling / waves.count * (step - step_with(model, 2 * waves.running / 3)),
      .tail = dwindling * step_with(model, waves.running / 3)};
  if (tail > steps) ending.tail += (tail - steps) * step_with(model, std::sqrt(waves.running) / 2);

  // Waves that are still apart end with one that is only part full.
  constexpr double rounding = 1e-9;
  const double part = waves.count - std::floor(waves.count + rounding);
  const double apart = steps - std::hypot(waves.lead, scatter_after(lengths, waves.count));
  if (part > rounding && apart > 0) {
    const Seconds last_step = step_with(model, part * waves.running);
    ending.thinning += apart * part / waves.count * (step - last_step);
    ending.tail += apart * (1 - part) * last_step;
  }
  return ending;
}

double others_present(double rate, Seconds life, double requests) {
  const Seconds span = (requests - 1) / rate;
  if (life < span) return rate * life * (1 - life / (3 * span));
  return life > 0 ? (requests - 1) * (1 - span / (3 * life)) : 0;
}

Seconds last_answer(const ServiceModel& model, double rate, double beside) {
  const Lengths& lengths = model.lengths();
  const Seconds step = step_with(model, 1 + beside);
  // One that came a little earlier may end later.
  const double rivals =
      std::min(rate * lengths.output_deviation * step, 2 * beside * real(model.fleet().replicas));
  const double longer = longest_beyond_mean(lengths, 1 + rivals);
  return lengths.steps() * step + (longer > 0 ? longer * step_with(model, std::sqrt(beside)) : 0);
}

Seconds WaitingLine::wait_at(double position) const {
  constexpr double rounding = 1e-9;
  const double wave = std::max(0.0, std::ceil(position / places - rounding) - 1);
  const double part = position / places - wave;
  return wave == 0 ? part * burst : std::max(0.0, wave * round + burst / 2 + (part - 0.5) * width);
}

/// In up to three pieces: to the end of the first one's wave, the whole waves, and the rest.
void WaitingLine::add_waits(Mixture& waits, double from, double to, double share,
                            Seconds later) const {
  const auto add = [&](double first, double last) {
    constexpr double just_after = 1e-6;
    if (last <= first) return;
    const Seconds longest = wait_at(last);
    const Seconds least = std::min(longest, wait_at(first + just_after * places));
    waits.add_even(share * (last - first), later + least, longest - least);
  };
  const double whole_from = std::min(to, (std::floor(from / places) + 1) * places);
  const double whole_to = std::max(whole_from, std::floor(to / places) * places);
  add(from, whole_from);
  add(whole_from, whole_to);
  add(whole_to, to);
}

/// It waits for that many answers to end. They end in quick succession, so only the last of a wave
/// wait through the lull until the next.
void add_wait_for_place(Mixture& waits, double share, Seconds later, double waiting, double places,
                        Seconds round, Seconds width) {
  const double queues = std::min(1.0, waiting);
  waits.add_even(share * (1 - queues), later, 0);
  if (queues == 0) return;
  const double rounds = std::max(1.0, waiting) / places;
  const double part = rounds - std::floor(rounds);
  const Seconds lull = std::max(0.0, round - width);
  const Seconds within = part * (round - lull);
  const Seconds swing = within * std::sqrt((1 - part) / std::max(1.0, waiting));
  const Seconds least = later + std::floor(rounds) * round + within - swing;
  waits.add_tailed(share * queues * (1 - part), least, swing);
  waits.add_tailed(share * queues * part, least + lull, swing);
}

}  // namespace isopleth::serving
