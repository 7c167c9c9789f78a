#include "models/attention/attention.hpp"

#include <algorithm>

#include "models/attention/device.hpp"
#include "models/attention/kernels/command.hpp"
#include "models/attention/schedule.hpp"
#include "models/core/error.hpp"
#include "models/core/formula_model.hpp"

namespace isopleth {
namespace attention {
namespace {

constexpr double picojoule = 1e-12;

enum class Infeasible { fast_memory, memory };

enum Wall : std::uint8_t { compute_wall, memory_wall, fast_memory_wall };
inline constexpr auto wall_names = enum_names<Wall>(
    {{compute_wall, "compute"}, {memory_wall, "memory"}, {fast_memory_wall, "fast_memory"}});

struct Cost {
  Work work;
  /// By `Wall`.
  std::array<Seconds, wall_names.size()> walls;
  Seconds time;
  double energy;
};

struct Attention {
  ModelSpec spec{
      .name = "attention",
      .summary =
          "Memory traffic, scratch space, time and energy of naive, row-by-row and tiled attention",
      .reasons = by_enumerator<Infeasible, Reason>(
          {{Infeasible::fast_memory,
            {"fast_memory", "the fast memory does not hold a query, a key, a value and an answer",
             "B"}},
           {Infeasible::memory,
            {"memory", "the arrays and the scratch space exceed the memory", "GB"}}}),
      .bottlenecks = wall_names.list(),
#ifndef ISOPLETH_CALCULATOR
      .commands = {&kernel_command()},
#endif
      .assumptions = {"The fast memory is one cache, which drops what was used least recently.",
                      "The energy constants are assumptions, as are a GPU's efficiency and its "
                      "fast_bandwidth."}};

  Key<Count> size(const char* name, const char* meaning, const char* fallback, double maximum) {
    return spec.add<Count>({.name = name,
                            .meaning = meaning,
                            .minimum = 1,
                            .maximum = maximum,
                            .fallback = fallback,
                            .is_circumstance = true,
                            .group = "Problem"});
  }
  Key<double> figure(const char* name, const char* meaning, const char* unit, double minimum,
                     double maximum) {
    return spec.add<double>({.name = name,
                             .meaning = meaning,
                             .unit = unit,
                             .minimum = minimum,
                             .maximum = maximum,
                             .otherwise = "the device's",
                             .follows = {"gpu", "cpu", "dtype"},
                             .group = "Device"});
  }
  Key<double> energy_of(const char* name, const char* meaning, const char* fallback) {
    return spec.add<double>({.name = name,
                             .meaning = meaning,
                             .minimum = 0,
                             .maximum = 1e6,
                             .fallback = fallback,
                             .group = "Energy"});
  }

  Key<Schedule> schedule = spec.add<Schedule>(
      {.name = "schedule",
       .meaning =
           "Whole arrays of scores; the normal form, row by row; or tiles with an online softmax",
       .choices = schedule_names.list(),
       .fallback = "tiled",
       .group = "Problem"});
  Key<Count> n = size("seq_len", "Queries, and keys", "2048", 1e9);
  Key<Count> dk = size("dk", "Values in a query or a key", "64", 1 << 20);
  Key<Count> dv = size("dv", "Values in a row of V", "64", 1 << 20);
  Key<Count> heads = size("heads", "Problems of this size, one after another", "1", 1e9);
  Key<bool> causal = spec.add<bool>({.name = "causal",
                                     .meaning = "Whether a query sees only the keys up to its own",
                                     .fallback = "false",
                                     .is_circumstance = true,
                                     .group = "Problem"});
  Key<Dtype> dtype = spec.add<Dtype>({.name = "dtype",
                                      .meaning = "Of every array",
                                      .choices = dtype_names.list(),
                                      .fallback = "fp32",
                                      .group = "Problem"});
  Key<std::size_t> gpu =
      spec.add<std::size_t>({.name = "gpu",
                             .meaning = "A built-in GPU or the path of a GPU file",
                             .fallback = "h100-sxm",
                             .group = "Device"});
  Key<std::size_t> cpu =
      spec.add<std::size_t>({.name = "cpu",
                             .meaning = "A file from `isopleth attention -o`, in place of the GPU",
                             .otherwise = "the GPU",
                             .group = "Device"});
  Key<double> fast_memory = figure("fast_memory", "The cache in front of the memory", "B", 1, 1e15);
  Key<double> bandwidth =
      figure("memory_bandwidth", "From the memory to that cache", "GB/s", 1e-6, 1e9);
  Key<double> fast_bandwidth =
      figure("fast_bandwidth", "From that cache to the arithmetic units", "GB/s", 1e-6, 1e9);
  Key<double> peak = figure("peak_tflops", "At this dtype", "", 1e-9, 1e7);
  Key<double> efficiency =
      figure("efficiency", "Share of that peak which a kernel reaches", "", 1e-3, 1);
  Key<double> per_byte = energy_of("memory_pj_per_byte", "For traffic", "50");
  Key<double> per_fast_byte = energy_of("fast_pj_per_byte", "For reading the fast memory", "5");
  Key<double> per_flop =
      energy_of("pj_per_flop_byte", "For an operation, for each byte of the dtype", "0.25");
  Key<double> idle = energy_of("idle_watts", "Drawn whatever the device does", "100");

  MetricKey metric(const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  }

  MetricKey traffic = metric("traffic_bytes", "B", "Between the memory and the fast memory");
  MetricKey floor = metric("floor_bytes", "B", "Q, K and V read once, and the answer written once");
  MetricKey over_floor = metric("traffic_over_floor", "", "1 while traffic is linear and least");
  MetricKey scratch = metric("scratch_bytes", "B", "Beside those four, for one head");
  MetricKey time = spec.add_metric({.name = "time_ms",
                                    .meaning = "For all heads",
                                    .unit = "ms",
                                    .headline = true,
                                    .purpose = Purpose::time});
  MetricKey energy = spec.add_metric({.name = "energy_j",
                                      .meaning = "Likewise",
                                      .unit = "J",
                                      .headline = true,
                                      .purpose = Purpose::cost});
  MetricKey speedup =
      metric("speedup", "", "The time of naive, given memory enough, over this time");
  MetricKey saving = metric("energy_ratio", "", "The energy of naive over this energy");
  MetricKey block = spec.add_metric(
      {.name = "block_queries", .meaning = "Queries that share a pass over K and V"});

  std::vector<Device> gpus, cpus;

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) {
    if (parameter == gpu.index) {
      gpus.push_back(device_of(parse_gpu(files.read(builtin_gpus(), name_or_path, folder))));
    } else {
      cpus.push_back(parse_cpu(files.read(folder / name_or_path)));
    }
  }

  [[nodiscard]] Device device_at(const Point& point) const {
    Device device = point.has(cpu) ? cpus.at(point[cpu]) : gpus.at(point[gpu]);
    const auto replace = [&](double& own, Key<double> key, double unit) {
      if (point.has(key)) own = point[key] * unit;
    };
    replace(device.fast_memory, fast_memory, 1);
    replace(device.bandwidth, bandwidth, gigabyte);
    replace(device.fast_bandwidth, fast_bandwidth, gigabyte);
    replace(device.peaks.at(static_cast<std::size_t>(point[dtype])), peak, teraflops);
    replace(device.efficiency, efficiency, 1);
    return device;
  }

  [[nodiscard]] FlopsPerSecond peak_at(const Point& point, const Device& device) const {
    return device.peaks.at(static_cast<std::size_t>(point[dtype]));
  }

  void check(const Point& point) const {
    if (point.given(gpu) && point.has(cpu)) throw InputError("give gpu or cpu, not both");
    const Device device = device_at(point);
    if (device.fast_memory == 0)
      throw InputError(R"(this GPU's file has no cache; give fast_memory, such as "50 MiB")");
    if (peak_at(point, device) == 0)
      throw InputError("this device's file has no rate for {}; give peak_tflops",
                       dtype_names.of(point[dtype]));
  }

  /// Products overlap with their traffic. Naive's softmax is a pass of its own, with little to
  /// compute.
  [[nodiscard]] Cost cost_of(Schedule which, const Problem& problem, const Point& point,
                             const Device& device) const {
    const Bytes element = bytes_of(point[dtype]);
    const Work work = work_of(which, problem, device.fast_memory / element, device.panel);
    const Seconds computing = work.flops / (device.efficiency * peak_at(point, device));
    const Seconds moving = work.traffic * element / device.bandwidth;
    const Seconds reading = work.fast_reads * element / device.fast_bandwidth;
    const Seconds alone = work.softmax_traffic * element / device.bandwidth;
    const Seconds total = alone + std::max({computing, moving - alone, reading});
    std::array<Seconds, wall_names.size()> walls{};
    walls[compute_wall] = computing;
    walls[memory_wall] = moving;
    walls[fast_memory_wall] = reading;
    return {work, walls, total,
            total * point[idle] +
                picojoule * element *
                    (work.traffic * point[per_byte] + work.fast_reads * point[per_fast_byte] +
                     work.flops * point[per_flop])};
  }

  void evaluate(const Point& point, Outcome& outcome) const {
    const Problem problem{point[n], point[dk], point[dv], point[heads], point[causal]};
    const Device device = device_at(point);
    const Bytes element = bytes_of(point[dtype]);
    if (const Bytes least = least_fast(problem) * element; least > device.fast_memory)
      return outcome.rule_out(Infeasible::fast_memory, {least, device.fast_memory});
    const Cost cost = cost_of(point[schedule], problem, point, device);
    const Cost naive = cost_of(Schedule::naive, problem, point, device);
    outcome[traffic] = cost.work.traffic * element;
    outcome[floor] = cost.work.floor * element;
    outcome[over_floor] = cost.work.traffic / cost.work.floor;
    outcome[scratch] = cost.work.scratch * element;
    outcome[time] = cost.time / millisecond;
    outcome[energy] = cost.energy;
    outcome[speedup] = naive.time / cost.time;
    outcome[saving] = cost.energy > 0 ? naive.energy / cost.energy : 1;
    outcome[block] = real(cuts_for(point[schedule], problem, device.fast_memory / element).queries);
    outcome.bottleneck =
        static_cast<std::size_t>(std::ranges::max_element(cost.walls) - cost.walls.begin());
    if (const Bytes needed = outcome[floor] + outcome[scratch]; needed > device.memory)
      outcome.rule_out(Infeasible::memory, {needed / gigabyte, device.memory / gigabyte});
  }

  [[nodiscard]] Explanation explain(const Point& point) const {
    const Device device = device_at(point);
    Explanation result;
    result.follow(fast_memory, device.fast_memory);
    result.follow(bandwidth, device.bandwidth / gigabyte);
    result.follow(fast_bandwidth, device.fast_bandwidth / gigabyte);
    result.follow(peak, peak_at(point, device) / teraflops);
    result.follow(efficiency, device.efficiency);
    if (point.has(cpu)) result.superseded.push_back(gpu.index);
    return result;
  }
};

}  // namespace
}  // namespace attention

CatalogEntry attention_model() { return formula_model<attention::Attention>(); }

}  // namespace isopleth
