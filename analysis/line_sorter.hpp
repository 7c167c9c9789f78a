// Sorts what is found along lines by the line's number, in bounded memory. Chunks yield it in
// another order, and there may be more of it than memory holds; the rest goes to a temporary file.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <span>

#include "models/core/box.hpp"

namespace isopleth {

class LineSorter {
 public:
  using Visitor = std::function<void(Index line, std::span<const double>)>;

  /// Each finding is `width` numbers.
  LineSorter(std::size_t width, Index most_bytes);

  /// Room for one more, valid until the next.
  std::span<double> add(Index line);

  /// Visits them by line, those of one line in the order of `add`, and forgets them.
  void drain(const Visitor& visit);

 private:
  /// A sorted stretch of the file, counted in findings.
  struct Run {
    Index next, end;
  };

  void drain_memory(const Visitor& visit);
  void spill();
  void merge_runs(const Visitor& visit);

  std::size_t width_;
  Index most_held_;
  /// Each line's number, and where its finding starts in `numbers_`.
  std::vector<std::pair<Index, std::size_t>> places_;
  std::vector<double> numbers_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, nullptr};
  std::vector<Run> runs_;
};

}  // namespace isopleth
