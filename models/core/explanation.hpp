// What a person should know about one point, beyond its metrics.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <fmt/core.h>

#include "models/core/parameter.hpp"

namespace isopleth {

/// Something in a plan that lies outside the evidence for its model.
struct Caveat {
  /// What it is about, such as "architecture". A plan has one caveat at most for each.
  std::string subject;
  std::string sentence;
};

/// What follows from the parameters alone.
struct Explanation {
  struct Followed {
    std::size_t parameter;
    double value;
  };
  struct Moot {
    std::size_t parameter;
    std::string because;
  };
  /// The values that parameters with an `otherwise` take here when they are not given.
  std::vector<Followed> followed;
  /// Parameters that have no effect here.
  std::vector<Moot> moot;
  /// Parameters whose fallback does not apply here, because the model finds the value elsewhere.
  std::vector<std::size_t> superseded;
  std::vector<std::string> notes;
  std::vector<Caveat> caveats{};

  template <class T, class Value>
  void follow(Key<T> key, Value value) {
    followed.push_back({key.index, static_cast<double>(value)});
  }

  template <class T, class Value>
  void follow(Key<T> key, const std::optional<Value>& value) {
    if (value) follow(key, *value);
  }

  template <class... Keys>
  void moot_if(bool condition, const char* because, const Keys&... keys) {
    if (condition) (moot.push_back({keys.index, because}), ...);
  }

  template <class... Keys>
  void supersede(const Keys&... keys) {
    (superseded.push_back(keys.index), ...);
  }

  template <class... Args>
  void note_if(bool condition, fmt::format_string<Args...> text, Args&&... args) {
    if (!condition) return;
    std::string note = fmt::format(text, std::forward<Args>(args)...);
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
  }

  template <class... Args>
  void caveat_if(bool condition, const std::string& subject, fmt::format_string<Args...> text,
                 Args&&... args) {
    if (condition && std::ranges::count(caveats, subject, &Caveat::subject) == 0)
      caveats.push_back({subject, fmt::format(text, std::forward<Args>(args)...)});
  }
};

struct Finding {
  std::string name;
  std::variant<double, std::string> value;
};

/// What evaluating the point showed.
struct Findings {
  /// Such as the link that limits the plan.
  std::vector<Finding> facts;
  /// A row for each part of the plan, such as an island. Its first finding is the part's name.
  std::vector<std::vector<Finding>> parts;
  /// What the user must know before trusting the metrics.
  std::vector<std::string> warnings{};
  /// Where the plan changes over time: a row for each period, whose first finding is its start.
  std::vector<std::vector<Finding>> periods{};
};

}  // namespace isopleth
