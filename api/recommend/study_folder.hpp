// The files that `recommend` leaves. A later question may replace them, unless they were edited.
#pragma once

#include <filesystem>

#include "models/core/planner.hpp"

namespace isopleth::api {

std::string sweep_text(const std::string& model, const std::string& fidelity,
                       const Assignments& fixed, const PlanSpace& space);

class StudyFolder {
 public:
  /// Throws an `InputError` if it holds files that would be lost. Otherwise it sets an earlier
  /// study aside, and puts that back at the end unless told to `keep` the new one.
  StudyFolder(std::filesystem::path path, bool force);
  ~StudyFolder();
  StudyFolder(const StudyFolder&) = delete;
  StudyFolder& operator=(const StudyFolder&) = delete;

  void keep() { is_kept_ = true; }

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
  bool is_kept_ = false;
};

}  // namespace isopleth::api
