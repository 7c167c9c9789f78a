// New results are checked against a release, and against those that passed before them.
#pragma once

#include <set>

#include "models/running/release.hpp"

namespace isopleth::running {

struct Verdict {
  /// Why the row cannot be merged, if it cannot.
  std::string fault{};
  /// What a reviewer should look at in a row that can.
  std::string doubt{};
  /// The result_id under which the release has this very result, if it has.
  std::optional<Id> repeats{};
};

class SubmissionCheck {
 public:
  /// The release must outlive this.
  SubmissionCheck(const Release& release, const ReleaseTable& teams);

  Verdict judge(const ReleaseTable& from, const Table::Row& row);

  /// Of the release, and of the rows that have passed.
  [[nodiscard]] Id largest_result_id() const { return ids_.empty() ? 0 : *ids_.rbegin(); }

 private:
  struct Earlier {
    Seconds time;
    std::size_t line;
    /// Only for one in the release.
    std::optional<Id> id;
  };

  void admit(const ReleaseTable& from, const Table::Row& row, Verdict& verdict);
  [[nodiscard]] std::string doubt_about(const JoinedResult& result) const;

  const Release& release_;
  std::set<Id> teams_, ids_;
  /// Each meet with each event that was run there.
  std::set<std::pair<Id, Id>> races_;
  /// By athlete, meet and event.
  std::map<std::tuple<Id, Id, Id>, Earlier> starts_;
  /// Each athlete's times, over 5,000 m.
  std::map<Id, std::vector<Seconds>> form_;
};

}  // namespace isopleth::running
