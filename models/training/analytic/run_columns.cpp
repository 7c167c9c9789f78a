#include "models/training/analytic/run_columns.hpp"

#include <algorithm>
#include <array>

#include "models/training/analytic/run_lanes.hpp"
#include "models/training/results/power_metrics.hpp"

namespace isopleth::training {

#ifdef ISOPLETH_CALCULATOR

std::unique_ptr<ColumnEvaluator> run_columns(const FirstRow& /*first*/) { return nullptr; }

#else

namespace {

class RunColumns final : public ColumnEvaluator {
 public:
  explicit RunColumns(const FirstRow& first) : first_(first) {
    const Outputs& out = declared_.out;
    const auto part = [&](Part which) { return out.parts[static_cast<std::size_t>(which)]; };
    for (const auto& [metric, values] : {std::pair{out.step_time_s, &rows_.step},
                                         {out.tokens_per_s, &rows_.tokens_per_s},
                                         {out.tokens_per_s_per_island, &rows_.per_island},
                                         {out.tokens_per_s_per_gpu, &rows_.per_gpu},
                                         {out.mfu, &rows_.mfu},
                                         {out.wall_days, &rows_.days},
                                         {out.cost_usd, &rows_.cost},
                                         {out.sync_time_s, &rows_.sync_time},
                                         {out.wan_exposed_fraction, &rows_.wan_fraction},
                                         {out.loss, &loss_},
                                         {out.token_overhead, &token_overhead_},
                                         {out.loss_penalty, &loss_penalty_},
                                         {out.energy_mwh, &rows_.energy},
                                         {out.trained_tokens, &rows_.tokens},
                                         {out.failures, &rows_.failures},
                                         {out.egress_gb, &rows_.egress},
                                         {out.gpu_cost_usd, &rows_.gpu_cost},
                                         {out.wan_cost_usd, &rows_.wan_cost},
                                         {out.egress_cost_usd, &rows_.egress_cost},
                                         {part(Part::wan), &rows_.wan_wait},
                                         {part(Part::overhead), &rows_.overhead}})
      results_.metrics.push_back({metric.index, *values});
    results_.bottlenecks = rows_.bottleneck;
    all_alike_.bottlenecks = rows_.bottleneck;
    for (const Input& input : inputs_) input.values->fill(1);
  }

  [[nodiscard]] bool takes(std::size_t parameter) const override {
    return std::ranges::count(inputs_, parameter, &Input::parameter) > 0;
  }

  const ColumnResults* evaluate(const Point& point, std::span<const Column> parameters) override {
    if (first_.fleet.plans().front().layout.wan_pp > 1) return nullptr;
    const std::size_t count = parameters.front().values.size();
    if (first_.wan.is_unused) {
      std::fill_n(rows_.bottleneck.begin(), count, static_cast<double>(largest_part()));
      return &all_alike_;
    }
    for (const auto& [parameter, values] : inputs_) {
      const auto given = std::ranges::find(parameters, parameter, &Column::index);
      if (given != parameters.end()) {
        std::ranges::copy(given->values, values->begin());
      } else {
        std::fill_n(values->begin(), count, point[Key<double>{parameter}]);
      }
    }
    if (first_.wan.sync == Sync::every_step) std::fill_n(rows_.inner_steps.begin(), count, 1);
    count_steps(point, count);
    time_run_rows(shared_run(point), count, rows_);
    return &results_;
  }

 private:
  struct Input {
    std::size_t parameter;
    RunRows::Values* values;
  };

  [[nodiscard]] std::size_t largest_part() const {
    const auto& parts = first_.timing.islands.front().parts;
    return static_cast<std::size_t>(std::ranges::max_element(parts) - parts.begin());
  }

  [[nodiscard]] bool sync_alike(std::size_t row, std::size_t other) const {
    return rows_.inner_steps[row] == rows_.inner_steps[other] &&
           rows_.sync_bits[row] == rows_.sync_bits[other];
  }

  /// The loss needs powers and logarithms, so it comes from its cache, a row at a time. The rows
  /// of a grid repeat with a period, and then an earlier row has it.
  void count_steps(const Point& point, std::size_t count) {
    const Work work = declared_.in.work.read(point);
    const double steps = work.tokens / work.batch_tokens();
    const bool pays_for_loss = work.equal_loss && !first_.fleet.trains_adapters();
    std::fill_n(rows_.steps.begin(), count, steps);
    if (!pays_for_loss && !first_.reporter.wants_loss()) return;

    std::size_t period = 1;
    while (period < count && !sync_alike(period, 0)) ++period;
    SyncSettings sync = declared_.in.sync.read(point);
    for (std::size_t row = 0; row < count; ++row) {
      if (row >= period && sync_alike(row, row - period)) {
        for (RunRows::Values* column : {&rows_.steps, &loss_, &loss_penalty_, &token_overhead_})
          (*column)[row] = (*column)[row - period];
        continue;
      }
      sync.inner_steps = static_cast<Count>(rows_.inner_steps[row]);
      sync.bits = rows_.sync_bits[row];
      first_.wan.set_sync(sync, first_.fleet);
      const Loss loss = first_.reporter.timer().loss(point, first_.fleet, first_.wan);
      if (pays_for_loss) rows_.steps[row] *= 1 + loss.token_overhead;
      loss_[row] = work.equal_loss ? loss.matched : loss.reached;
      loss_penalty_[row] = loss.penalty;
      token_overhead_[row] = loss.token_overhead;
    }
  }

  [[nodiscard]] SharedRun shared_run(const Point& point) const {
    const Inputs& in = declared_.in;
    const IslandPlan& plan = first_.fleet.plans().front();
    const WideArea& wan = first_.wan;
    const WanSettings links = in.wide_area.read(point);
    const Times& own = first_.timing.islands.front();
    const RunLength& run = first_.reporter.timer().run();
    const std::size_t largest = largest_part();
    return {
        .own_step = first_.timing.own_step,
        .overhead = own[Part::overhead],
        .largest_part = own.parts[largest],
        .largest_part_number = static_cast<double>(largest),
        .overhead_number = static_cast<double>(Part::overhead),
        .wan_number = static_cast<double>(Part::wan),
        .lockstep_wait = first_.lockstep_wait,
        .gradient_window = first_.islands.front().gradient_window,
        .totals = wan.totals,
        .is_every_step = wan.sync == Sync::every_step,
        .buckets = static_cast<double>(gradient_buckets),
        .fragments = real(wan.fragments),
        .overlap_steps =
            wan.sync == Sync::streaming_diloco ? real(in.sync.read(point).overlap_steps) : 0,
        .parameters = plan.island_parameters,
        .efficiency = wan.efficiency,
        .streams_window = links.streams ? real(*links.streams) * wan.stream_window : unbounded,
        .batch_tokens = run.batch_tokens,
        .islands = real(plan.islands),
        .gpus = plan.gpus(),
        .rented_gpus = real(plan.islands * plan.rented_gpus),
        .batch_flops = run.batch_tokens * plan.model_flops_per_token,
        .peak = plan.gpus() * plan.setup.gpu->peak(plan.layout.precision),
        .lost = run.lost,
        .gpu_price = in.hardware.gpu_hour_price(point, *plan.setup.gpu, plan.layout.fabric, false),
        .link_price = links.link_price.value,
        .egress_price = links.egress_price.value,
        .power_w =
            first_.reporter.wants_power() ? total_power_w(declared_, point, first_.fleet) : 0};
  }

  RunRows rows_{};
  RunRows::Values loss_{}, loss_penalty_{}, token_overhead_{};
  const Declarations& declared_ = declarations();
  FirstRow first_;
  std::array<Input, 4> inputs_{
      {{declared_.spec.parameter_index("wan_bandwidth"), &rows_.gbit_per_s},
       {declared_.spec.parameter_index("wan_round_trip"), &rows_.round_trip_ms},
       {declared_.spec.parameter_index("inner_steps"), &rows_.inner_steps},
       {declared_.spec.parameter_index("sync_bits"), &rows_.sync_bits}}};
  ColumnResults results_;
  /// For one island, which has no use for the wide area.
  ColumnResults all_alike_;
};

}  // namespace

std::unique_ptr<ColumnEvaluator> run_columns(const FirstRow& first) {
  return std::make_unique<RunColumns>(first);
}

#endif

}  // namespace isopleth::training
