// A fleet over time: the curve of its load, its autoscaler, its failures and its reserved GPUs.
#pragma once

#include <optional>

#include "models/core/error.hpp"
#include "models/serving/parameters/stages.hpp"
#include "models/serving/plan/fleet.hpp"
#include "models/serving/plan/operation.hpp"

namespace isopleth::serving {

/// GPUs that are paid for whether they are used or not.
struct Reservation {
  Count gpus = 0;
  Dollars price = 0;
};

/// What decides how one of a pool's replicas starts and fails.
struct ReplicaOutline {
  PoolIndex pool{};
  Count gpus = 0;
  Bytes weights_on_a_server = 0;
  /// As the user gave it.
  std::optional<Count> replicas{};
};

class OperationParameters {
  ParameterGroup group_;

  static LoadCurve load_curve(const std::string& name, const std::filesystem::path& folder,
                              InputFiles& files) {
    return parse_load_curve(files.read(folder / name));
  }

  [[nodiscard]] Key<double> add_duration(const char* name, const char* meaning,
                                         const char* fallback, bool is_circumstance) const {
    return group_.add<double>(load_stage, {.name = name,
                                           .meaning = meaning,
                                           .unit = "s",
                                           .minimum = 0,
                                           .maximum = longest_curve,
                                           .fallback = fallback,
                                           .is_circumstance = is_circumstance});
  }

  [[nodiscard]] Key<double> add_rate(const char* name, const char* meaning) const {
    return group_.add<double>(load_stage, {.name = name,
                                           .meaning = meaning,
                                           .unit = "1/s",
                                           .minimum = 1e-6,
                                           .otherwise = "the most at which it meets the targets"});
  }

 public:
  SourceKey<LoadCurve> curve = group_.add_source<LoadCurve>(
      load_stage, load_curve,
      {.name = "load_curve",
       .meaning = "A table of time and load, which multiplies the rate and is linear between rows",
       .otherwise = "a load of 1 throughout",
       .is_circumstance = true});

 private:
  Key<bool> autoscale_ = group_.add<bool>(
      load_stage, {.name = "autoscale",
                   .meaning = "Whether each pool follows the load; replicas, if given, is its most",
                   .fallback = "false"});
  Key<Count> autoscale_min_ = group_.add_count(
      load_stage, most_ranks,
      {.name = "autoscale_min", .meaning = "The fewest replicas of each pool", .fallback = "1"});
  Key<double> headroom_ = group_.add<double>(
      load_stage,
      {.name = "headroom",
       .meaning = "Capacity that the autoscaler holds beyond the load, as a share of it",
       .minimum = 0,
       .maximum = 10,
       .fallback = "0.15"});
  Key<double> autoscale_rate_ =
      add_rate("autoscale_rate", "Requests a second that the autoscaler takes a replica to serve");
  Key<double> prefill_autoscale_rate_ =
      add_rate("prefill_autoscale_rate", "The same for a replica of the prefill pool");
  // The default of Kubernetes' Horizontal Pod Autoscaler.
  Key<double> cooldown_ = add_duration(
      "cooldown", "How long a replica must have been spare before it is given up", "5 min", false);
  Key<double> boot_time_ = add_duration(
      "boot_time", "What a replica takes to start, apart from loading its weights", "90 s", true);
  Key<double> weight_load_bandwidth_ =
      group_.add<double>(load_stage, {.name = "weight_load_bandwidth",
                                      .meaning = "How fast a server reads its share of the weights",
                                      .unit = "Gb/s",
                                      .minimum = 1e-3,
                                      .fallback = "2 GB/s"});
  Key<double> gpu_mtbf_ = group_.add<double>(
      load_stage, {.name = "gpu_mtbf",
                   .meaning = "Mean time between the failures of one GPU; each stops its replica",
                   .unit = "h",
                   .minimum = 0.1,
                   .otherwise = "nothing fails",
                   .is_circumstance = true});
  Key<double> repair_time_ =
      add_duration("repair_time", "From a failure until that replica can start again", "1 h", true);
  Key<Count> reserved_gpus_ = group_.add_count(
      price_stage, 1e7,
      {.name = "reserved_gpus",
       .meaning =
           "GPUs that are paid for all the time; any more cost gpu_price while they are held",
       .minimum = 0,
       .fallback = "0"});
  Key<double> reserved_price_ =
      group_.add<double>(price_stage, {.name = "reserved_price",
                                       .meaning = "Price of a reserved GPU for an hour",
                                       .unit = "USD/h",
                                       .minimum = 0,
                                       .maximum = 1e6,
                                       .otherwise = "needed with reserved_gpus",
                                       .is_circumstance = true});

 public:
  explicit OperationParameters(ModelSpec& spec) : group_{spec, "Over time"} {}

  [[nodiscard]] bool scales(const Point& point) const { return point[autoscale_]; }

  /// The first parameter that asks for a fleet in operation, or null.
  [[nodiscard]] const char* asked_by(const Point& point) const {
    if (point.has(curve)) return "load_curve";
    if (scales(point)) return "autoscale";
    return point.has(gpu_mtbf_) ? "gpu_mtbf" : nullptr;
  }

  /// Unless the user gives the autoscaler's capacity, it is left at zero, to be found.
  [[nodiscard]] PoolOperation read(const Point& point, const ReplicaOutline& replica,
                                   Count most_replicas) const {
    PoolOperation pool{
        .start_time = point[boot_time_] + replica.weights_on_a_server /
                                              (point[weight_load_bandwidth_] * gigabit_per_second),
        .mean_time_to_failure = point.value_or(gpu_mtbf_, unbounded) * hour / real(replica.gpus)};
    // An autoscaler does not wait for the repair: it starts another replica.
    pool.downtime = pool.start_time + (scales(point) ? 0 : point[repair_time_]);
    if (!scales(point)) return pool;
    const Count most = replica.replicas.value_or(most_replicas);
    if (point[autoscale_min_] > most)
      throw InputError("autoscale_min = {} is over the {} replicas that a pool may have; lower it",
                       point[autoscale_min_], most);
    const double rate =
        point.value_or(replica.pool == main_pool ? autoscale_rate_ : prefill_autoscale_rate_, 0);
    pool.autoscaler = {.least = point[autoscale_min_],
                       .most = most,
                       .headroom = point[headroom_],
                       .cooldown = point[cooldown_],
                       .capacity = {rate, rate}};
    return pool;
  }

  [[nodiscard]] Reservation reservation(const Point& point) const {
    if (point[reserved_gpus_] > 0 && !point.has(reserved_price_))
      throw InputError("reserved_gpus needs a reserved_price, in dollars for a GPU and an hour");
    return {point[reserved_gpus_], point.value_or(reserved_price_, 0)};
  }

  void check(const Point& point, const Load& load) const {
    std::ignore = reservation(point);
    const char* name = asked_by(point);
    if (name == nullptr) return;
    if (load.clients > 0)
      throw InputError(
          "{} needs requests that arrive over time; give a request_rate, or a trace with arrivals",
          name);
    if (!point.has(curve) && load.is_counted &&
        real(load.pattern.requests) / load.rate > longest_curve)
      throw InputError("with {}, a run may last {} days at most; use fewer requests", name,
                       longest_curve / day);
  }

  void explain(Explanation& result, const Point& point, const LoadCurve* given,
               bool has_prefill_pool) const {
    result.moot_if(!scales(point) || !has_prefill_pool, "no prefill pool scales",
                   prefill_autoscale_rate_);
    result.moot_if(!scales(point), "autoscale is off", autoscale_min_, headroom_, autoscale_rate_,
                   cooldown_);
    result.moot_if(!scales(point) && !point.has(gpu_mtbf_), "no replica has to start", boot_time_,
                   weight_load_bandwidth_);
    result.moot_if(!point.has(gpu_mtbf_), "there is no gpu_mtbf", repair_time_);
    result.moot_if(point.has(gpu_mtbf_) && scales(point), "the autoscaler starts another replica",
                   repair_time_);
    result.moot_if(point[reserved_gpus_] == 0, "no GPUs are reserved", reserved_price_);
    if (given == nullptr) return;
    result.note_if(true, "The load curve lasts {:.4g} h, and its mean load is {:.3g}.{}",
                   given->duration() / hour, given->mean(),
                   std::fmod(given->duration(), day) == 0
                       ? ""
                       : " The costs of a day and a month take it to repeat.");
  }
};

}  // namespace isopleth::serving
