// The files that `recommend` leaves. A later question may replace them, unless they were edited.
#pragma once

#include <filesystem>

#include "models/core/planner.hpp"

namespace isopleth::api {

std::string sweep_text(const std::string& model, const std::string& fidelity,
                       const Assignments& fixed, const PlanSpace& space);

class StudyFolder {
 public:
  /// Throws an `InputError` if it holds files that would be lost.
  StudyFolder(std::filesystem::path path, bool force);

  [[nodiscard]] std::filesystem::path file(const char* name) const { return path_ / name; }
  /// The text ends in a comment by which a later question knows that it is unedited.
  std::filesystem::path write(const char* name, const std::string& text) const;

  static constexpr const char* sweep = "plans.toml";
  static constexpr const char* cube = "plans.h5";
  static constexpr const char* atlas = "plans.html";
  static constexpr const char* finalists_sweep = "confirmed/finalists.toml";
  static constexpr const char* finalists_cube = "confirmed/finalists.h5";
  static constexpr const char* launch = "launch.sh";

 private:
  std::filesystem::path path_;
};

}  // namespace isopleth::api
