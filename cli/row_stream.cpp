#include "cli/row_stream.hpp"

#include <iostream>
#include <utility>

#include "models/core/cores.hpp"

namespace isopleth::cli {
namespace {

constexpr std::size_t rows_in_a_batch = 4096;
/// One thread finds rows about as fast as these write them.
constexpr int most_writers = 4;

}  // namespace

RowStream::RowStream(RowText text, std::string separator)
    : text_(std::move(text)),
      separator_(std::move(separator)),
      threads_(static_cast<std::size_t>(std::min(usable_cores(), most_writers))) {}

RowStream::~RowStream() {
  try {
    flush();
  } catch (const std::exception&) {
    std::cout.setstate(std::ios::failbit);
  }
}

void RowStream::add(const std::vector<Value>& row) {
  if (++rows_ <= rows_in_a_batch || threads_ == 1) {
    if (rows_ > 1 && !separator_.empty()) std::cout << separator_;
    std::cout << text_.of(row);
    return;
  }
  filling_.rows.resize(rows_in_a_batch);
  filling_.rows[filling_.used++] = row;
  if (filling_.used == rows_in_a_batch) hand_over();
}

void RowStream::flush() {
  if (filling_.used > 0) hand_over();
  while (!being_written_.empty()) print_oldest();
}

void RowStream::hand_over() {
  const auto write = [this](Batch batch) {
    RowText text = text_;
    batch.text.clear();
    for (std::size_t i = 0; i < batch.used; ++i)
      batch.text.append(separator_).append(text.of(batch.rows[i]));
    batch.used = 0;
    return batch;
  };
  being_written_.push_back(std::async(write, std::exchange(filling_, {})));
  if (being_written_.size() > threads_) filling_ = print_oldest();
}

RowStream::Batch RowStream::print_oldest() {
  std::future<Batch> oldest = std::move(being_written_.front());
  being_written_.pop_front();
  Batch batch = oldest.get();
  std::cout << batch.text;
  return batch;
}

}  // namespace isopleth::cli
