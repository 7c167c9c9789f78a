// A plan with all that the model settles for it, and the script that starts it on each server.
#pragma once

#include "models/core/point_request.hpp"
#include "models/training/deploy/flags.hpp"
#include "models/training/plan/fleet.hpp"

namespace isopleth::training {

/// What a framework adds to the script.
struct JobScript {
  /// Sentences for the reader.
  std::vector<std::string> comments{};
  /// These three are in the shell's own words: the lines before the command, what torchrun starts,
  /// and what follows the flags.
  std::vector<std::string> preparations{};
  std::string program{};
  std::vector<std::string> last_words{};
  Flags flags{};
};

class PlannedJob {
 public:
  /// For a request with a framework. Throws an `InputError` if that cannot run the plan.
  explicit PlannedJob(const PointRequest& request);
  PlannedJob(const PlannedJob&) = delete;
  PlannedJob& operator=(const PlannedJob&) = delete;
  PlannedJob(PlannedJob&&) = delete;
  PlannedJob& operator=(PlannedJob&&) = delete;
  ~PlannedJob() = default;

  [[nodiscard]] const IslandPlan& plan() const { return fleet_.plans().front(); }
  /// Of a parameter that is given or has a fallback.
  [[nodiscard]] Count count(std::string_view parameter) const;
  /// With the `token_overhead`, if that is trained, and rounded up.
  [[nodiscard]] Count steps() const { return steps_; }
  [[nodiscard]] Count steps_between_checkpoints() const { return steps_between_checkpoints_; }
  /// The layers of each chunk of the pipeline.
  [[nodiscard]] std::vector<Count> chunks() const;
  [[nodiscard]] bool packs_documents() const {
    return plan().layout.longest_document() < plan().layout.seq_len;
  }

  [[nodiscard]] std::string text(const JobScript& script, std::vector<std::string>& notices) const;

 private:
  const PointRequest& request_;
  Sources sources_;
  Fleet fleet_{sources_};
  Count steps_ = 1, steps_between_checkpoints_ = 1;
};

}  // namespace isopleth::training
