#include "tests/support/simulated_cluster.hpp"

#include <algorithm>
#include <cmath>

#include "worker/messages.hpp"

namespace isopleth::testing {

SimulatedCluster::SimulatedCluster(Design design)
    : design_(std::move(design)), free_at_(static_cast<std::size_t>(design_.workers)) {}

void SimulatedCluster::send(Message message) {
  const bool is_awake = design_.is_awake(message.worker);
  if (message.bytes.empty()) {
    if (is_awake) arrivals_.emplace(clock_ + 2 * design_.latency, Answer{message.worker});
    return;
  }
  const auto task = unpack<Task>(message.bytes);
  const Index item = task.item;
  if (task.is_isolated) isolated_items_.insert(item);
  const Seconds cost = is_awake ? design_.cost(message.worker, item) : unbounded;
  Seconds& free_at = free_at_.at(static_cast<std::size_t>(message.worker));
  free_at = std::max(free_at, clock_ + design_.latency) + cost;
  arrivals_.emplace(free_at + design_.latency, Answer{message.worker, item, cost});
  ++tasks_sent_;
}

std::optional<Message> SimulatedCluster::receive(std::chrono::microseconds patience) {
  const Seconds deadline = clock_ + std::chrono::duration<double>(patience).count();
  if (arrivals_.empty() || arrivals_.begin()->first > deadline) {
    clock_ = deadline;
    return std::nullopt;
  }
  const auto arrival = arrivals_.extract(arrivals_.begin());
  const auto [worker, item, cost] = arrival.mapped();
  clock_ = std::max(clock_, arrival.key()) + design_.handling;
  if (!item) return Message{worker};
  first_costs_.emplace(*item, cost);
  return Message{worker, pack(TaskResult{.item = *item, .record = encode_record({.item = *item})})};
}

double SimulatedCluster::busy_share() const {
  Seconds useful = 0;
  for (const auto& [item, cost] : first_costs_) useful += cost;
  return useful / (clock_ * design_.workers);
}

Journal journal_of(Index items, const std::filesystem::path& path) {
  Journal journal = Journal::lock(path);
  const CubeVariable outcome{
      {.kind = Kind::choice, .choices = {status_names.begin(), status_names.end()}},
      Role::outcome,
      {0}};
  journal.start({.layout = {.axes = {{{.name = "x"}, std::vector<double>(items)}},
                            .variables = {outcome, outcome, outcome}},
                 .tiling = {.cells = {{items}, {1}}}});
  return journal;
}

Seconds hundredfold_cost(int /*worker*/, Index item) {
  constexpr Index modulus = (Index{1} << 31) - 1;
  const Index scrambled = (item * 48271 % modulus) * (item * 16807 % modulus + 1) % modulus;
  return 0.1 * std::pow(100, static_cast<double>(scrambled) / modulus);
}

}  // namespace isopleth::testing
