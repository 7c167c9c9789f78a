// A profile describes a software stack on a cluster: values for the constants that a model
// declares, in general and for particular GPU architectures, and factors on them for particular
// engines or frameworks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/core/model.hpp"
#include "models/core/source.hpp"

namespace isopleth {

class Profile {
 public:
  /// What the text of any profile holds.
  static constexpr std::string_view signature = "\n[constants]\n";

  Profile() = default;
  Profile(const InputFile& file, const ModelSpec& model);

  [[nodiscard]] const std::string& description() const { return description_; }

  /// Whether it has anything to say about this architecture in particular.
  [[nodiscard]] bool covers(const std::string& architecture) const {
    return by_architecture_.contains(architecture);
  }

  /// The constants that it sets and that the model has retired.
  [[nodiscard]] const std::vector<std::string>& retired() const { return retired_; }
  [[nodiscard]] bool is_general() const { return by_architecture_.empty(); }

  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  void set_evidence(Evidence evidence) { evidence_ = std::move(evidence); }

  /// Overwrites the constants that the profile sets. One that it gives a value loses any factor
  /// that it had.
  void apply(ConstantsAt& constants) const;

  /// A value for one architecture, a factor for one stack, or with neither a value for all. The
  /// remark becomes a comment.
  void set(const Platform& scope, std::size_t constant, double value, const std::string& remark);
  void drop_factors(std::size_t constant);

  /// As a file, to four digits.
  [[nodiscard]] std::string text(const ModelSpec& model, const std::string& description) const;

 private:
  using Values = std::map<std::size_t, double>;

  std::string description_;
  Values general_;
  std::vector<std::string> retired_;
  std::map<std::string, Values> by_architecture_;
  std::map<std::string, Values> factors_;
  Evidence evidence_;
  std::map<std::pair<Platform, std::size_t>, std::string> remarks_;
};

/// A profile over its model's default, which supplies what it leaves out.
class ProfileOverDefault {
 public:
  ProfileOverDefault(const ModelSpec& model, const std::string& name_or_path,
                     const std::filesystem::path& folder, InputFiles& files);

  /// A profile that was fitted on other architectures is not vouched for by the default.
  [[nodiscard]] bool covers(const std::string& architecture) const {
    return (chosen_.is_general() ? default_ : chosen_).covers(architecture);
  }

  [[nodiscard]] const std::vector<std::string>& retired() const { return chosen_.retired(); }
  [[nodiscard]] ConstantsAt constants(const Platform& platform) const;
  [[nodiscard]] EvidenceAt evidence() const {
    return {&chosen_.evidence(), &(is_typical_ ? chosen_ : default_).evidence()};
  }

 private:
  const ModelSpec* model_;
  Profile default_;
  Profile chosen_;
  bool is_typical_ = false;
};

/// For a `profile` parameter. `model` must outlive it.
inline SourceKey<ProfileOverDefault>::Read profile_reader(const ModelSpec& model) {
  return [&model](const std::string& name_or_path, const std::filesystem::path& folder,
                  InputFiles& files) {
    return ProfileOverDefault(model, name_or_path, folder, files);
  };
}

}  // namespace isopleth
