// Adds rows to a release's results and to its record of approvals, so that a kill at any moment
// loses nothing. Both files are first written whole under other names, results first. Renaming the
// results commits the update. So a record that is left waiting alone belongs to results that are
// in, and the next update puts it in place; beside waiting results, it is of an update that never
// happened.
#pragma once

#include <map>

#include "models/core/posix_file.hpp"
#include "models/running/release.hpp"

namespace isopleth::running {

class ReleaseUpdate {
 public:
  /// By the name of their column.
  using Cells = std::map<std::string, std::string>;

  /// Waits until no other update of this folder is under way, and settles one that was cut short.
  explicit ReleaseUpdate(const std::filesystem::path& folder);

  /// The record so far.
  [[nodiscard]] ReleaseTable approvals(InputFiles& files) const;

  /// Each file takes the cells that it has columns for. `files` has them as they were checked.
  void commit(const std::vector<Cells>& rows, InputFiles& files) const;

 private:
  [[nodiscard]] InputFile record(InputFiles& files) const;

  std::filesystem::path results_, record_;
  PosixFile lock_;
};

}  // namespace isopleth::running
