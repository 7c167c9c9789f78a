// An entry for each row of a workload. A usual ledger has them all. A rolling one has only the
// pages between those that it has forgotten and those that it has yet to open, so that a long run
// needs memory for no more than the requests under way.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

namespace isopleth::serving {

template <class Entry>
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(std::size_t rows, bool rolls = false)
      : size_(rows), opened_(rolls ? 0 : rows), rolls_(rolls), all_(opened_) {
    for (std::size_t row = 0; row < opened_; row += page_rows) pages_.push_back(&all_[row]);
  }

  Entry& operator[](std::size_t row) { return pages_[row / page_rows][row % page_rows]; }
  const Entry& operator[](std::size_t row) const {
    return pages_[row / page_rows][row % page_rows];
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool rolls() const { return rolls_; }
  /// The rows before this have been opened.
  [[nodiscard]] std::size_t opened() const { return opened_; }

  [[nodiscard]] auto begin() const {
    if (rolls_) throw std::logic_error("a rolling ledger does not have all of its rows");
    return all_.begin();
  }
  [[nodiscard]] auto end() const { return all_.end(); }

  void open_page() {
    pages_.push_back(rolling_.emplace_back(std::make_unique<Page>())->data());
    opened_ = std::min(size_, opened_ + page_rows);
  }

  void forget_before(std::size_t row) {
    for (; forgotten_pages_ < row / page_rows; ++forgotten_pages_) {
      rolling_[forgotten_pages_].reset();
      pages_[forgotten_pages_] = nullptr;
    }
  }

 private:
  static constexpr std::size_t page_rows = 4096;
  using Page = std::array<Entry, page_rows>;

  std::size_t size_ = 0, opened_ = 0, forgotten_pages_ = 0;
  bool rolls_ = false;
  /// The pages are in one or the other.
  std::vector<Entry> all_;
  std::vector<std::unique_ptr<Page>> rolling_;
  std::vector<Entry*> pages_;
};

}  // namespace isopleth::serving
