// What replicas exchange, when, and over which links. An island has one uplink, which all its GPUs
// share, so the whole LLM passes through it however the island is laid out.
#pragma once

#include <algorithm>
#include <optional>

#include "models/training/cost/loss.hpp"
#include "models/training/cost/site_network.hpp"
#include "models/training/plan/fleet.hpp"

namespace isopleth::training {

/// Under `every_step`, gradients leave in this many pieces, each as soon as it is ready.
inline constexpr std::size_t gradient_buckets = 8;

struct WanUse {
  BytesPerSecond rented = 0;
  Bytes sent_each_step = 0;
};

struct WideArea {
  /// With one island there is nothing to exchange, and the rest is not filled in.
  bool is_unused = true;
  /// Its islands are the replicas.
  ExchangeShape shape;
  Sync sync = Sync::every_step;
  /// One, one and zero where the kind of synchronisation has none of its own.
  Count inner_steps = 1;
  Count fragments = 1;
  Count overlap_steps = 0;
  double sync_bits = 16;
  /// What one island averages in a round: the heaviest, where a pipeline runs through several.
  Bytes payload = 0;
  double efficiency = 1;
  /// What one TCP stream carries in a round trip.
  Bytes stream_window = 0;

  /// For equal islands: each one's uplink, and what any pair can use of it.
  BytesPerSecond uplink = unbounded;
  Link link{};
  ExchangeTotals totals{};
  /// For unequal ones.
  std::optional<SiteNetwork> sites;

  /// False if equal islands do not divide into the groups of a hierarchy.
  [[nodiscard]] bool read(const Point& point, const Fleet& fleet);

  void set_sync(const SyncSettings& asked, const Fleet& fleet) {
    sync = asked.kind;
    const bool streams = sync == Sync::streaming_diloco;
    inner_steps = sync == Sync::every_step ? 1 : asked.inner_steps;
    fragments = streams ? asked.fragments : 1;
    overlap_steps = streams ? std::min(asked.overlap_steps, inner_steps) : 0;
    sync_bits = asked.bits;
    payload = fleet.plans().front().island_parameters * sync_bits / 8;
  }

  /// In closed form.
  [[nodiscard]] Seconds exchange_time(Bytes bytes) const {
    if (sites) return sites->exchange_time(bytes);
    return totals.phases * link.latency +
           bytes * std::max(totals.uplink / uplink, totals.pair / link.bandwidth);
  }

  /// What limits an exchange, in words.
  [[nodiscard]] std::string limit() const;

  /// By all the islands of the fleet's island plan number `index`.
  [[nodiscard]] WanUse use_by(std::size_t index, const IslandPlan& plan) const;

  /// The run that the law of the loss sees.
  [[nodiscard]] Recipe recipe(const Work& work) const {
    if (shape.islands == 1) return {.tokens = work.tokens, .batch_tokens = work.batch_tokens()};
    return {.tokens = work.tokens,
            .batch_tokens = work.batch_tokens(),
            .replicas = real(shape.islands),
            .steps_apart = real(steps_apart()),
            .sync_bits = sync_bits};
  }

  /// Every link and transfer spelled out, for equal islands too.
  [[nodiscard]] SiteNetwork spelled_out() const;

 private:
  [[nodiscard]] Link usable(Link raw, const WanSettings& settings) const;
  [[nodiscard]] Count steps_apart() const;
  void connect_sites(const Point& point, const Fleet& fleet);

  const Inputs& in_ = declarations().in;
  /// For each site in use.
  std::vector<BytesPerSecond> rented_;
};

}  // namespace isopleth::training
