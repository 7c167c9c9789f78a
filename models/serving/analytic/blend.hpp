// One report for requests that met many steady states.
#pragma once

#include <map>
#include <vector>

#include "models/serving/plan/scenario.hpp"
#include "models/serving/results/report.hpp"

namespace isopleth::serving {

class Blend {
 public:
  explicit Blend(const Targets& targets) : ttft_target_(targets.ttft) {}

  /// These requests first wait behind a backlog, and then fare as `steady` says, which must outlive
  /// this.
  void add(double requests, const Report& steady, Seconds wait);
  void add(const Blend& other);

  [[nodiscard]] double requests() const;
  [[nodiscard]] double attained() const;
  [[nodiscard]] Seconds waited() const;
  [[nodiscard]] Seconds percentile(Latency Report::* which, double share) const;

  /// Its throughput is for each request, and it has no duration.
  [[nodiscard]] Report report() const;

 private:
  struct Part {
    const Report* steady = nullptr;
    Seconds wait = 0;
    double requests = 0;

    [[nodiscard]] Latency latency(Latency Report::* which) const;
  };

  /// The sum over the requests.
  template <class Function>
  [[nodiscard]] double sum(const Function& of_part) const;
  [[nodiscard]] Latency latency(Latency Report::* which) const;

  Seconds ttft_target_;
  /// In the order of their coming, so that sums do not depend on where reports lie in memory.
  std::vector<Part> parts_;
  std::map<std::pair<const Report*, Seconds>, std::size_t> places_;
};

}  // namespace isopleth::serving
