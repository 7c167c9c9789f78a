// Prints rows on standard output, in order. Writing out digits is most of the work of a long
// answer, so after its first rows other threads do that, a batch at a time.
#pragma once

#include <deque>
#include <future>

#include "cli/row_text.hpp"

namespace isopleth::cli {

class RowStream {
 public:
  /// `separator` stands between two rows.
  RowStream(RowText text, std::string separator);
  /// Prints what is left, as when an error ends the answer early.
  ~RowStream();
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;

  void add(const std::vector<Value>& row);
  /// Prints every row that has been added.
  void flush();

 private:
  struct Batch {
    std::vector<std::vector<Value>> rows;
    std::size_t used = 0;
    std::string text;
  };

  void hand_over();
  /// Returns the batch, to be filled again.
  Batch print_oldest();

  RowText text_;
  std::string separator_;
  std::size_t threads_;
  std::size_t rows_ = 0;
  Batch filling_;
  std::deque<std::future<Batch>> being_written_;
};

}  // namespace isopleth::cli
