// The files that a sweep names, read once and shared by all evaluators.
#pragma once

#include <optional>
#include <vector>

#include "models/training/declarations.hpp"

namespace isopleth::training {

class Sources {
 public:
  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) {
    load_source(parameter, name_or_path, folder, files, llms_, gpus_, profiles_, site_files_,
                site_selections_, stage_splits_);
  }

  /// Nothing where the LLM's sizes contradict each other.
  [[nodiscard]] std::optional<Setup> setup(const Point& point) const;
  /// The same LLM on another GPU, or with none yet.
  [[nodiscard]] Setup on_gpu(Setup setup, const Gpu& gpu, const Point& point) const;

  [[nodiscard]] const Gpu& gpu(const Point& point) const { return gpus_.at(point); }
  [[nodiscard]] const ProfileOverDefault& profile(const Point& point) const {
    return profiles_.at(point);
  }
  [[nodiscard]] Platform platform(const Gpu& gpu, const Point& point) const;

  [[nodiscard]] bool has_sites() const { return !site_files_.all().empty(); }
  /// Null for equal islands.
  [[nodiscard]] const SiteFile* sites(const Point& point) const { return site_files_.find(point); }
  /// Positions in that file.
  [[nodiscard]] std::vector<std::size_t> sites_in_use(const Point& point) const;

 private:
  const Inputs& in_ = declarations().in;
  Loaded<Llm> llms_{in_.llm.source};
  Loaded<Gpu> gpus_{in_.hardware.gpu.source};
  Loaded<ProfileOverDefault> profiles_{in_.hardware.profile};
  Loaded<SiteFile> site_files_{in_.wide_area.sites};
  Loaded<std::string> site_selections_{in_.wide_area.use_sites};
  Loaded<StageSplit> stage_splits_{in_.pipeline.split};
};

}  // namespace isopleth::training
