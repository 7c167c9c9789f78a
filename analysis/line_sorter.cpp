#include "analysis/line_sorter.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <queue>
#include <string>
#include <system_error>

#include <unistd.h>

namespace isopleth {
namespace {

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

void expect_sorting_file(bool works) {
  if (works) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          "cannot sort this long answer in " + temporary_folder() +
                              "; set TMPDIR to a folder with room, or narrow it with --at");
}

/// It has no name, so it goes with the process however that ends.
std::FILE* open_sorting_file() {
  std::string path = temporary_folder() + "/isopleth-XXXXXX";
  const int descriptor = mkstemp(path.data());
  expect_sorting_file(descriptor >= 0);
  unlink(path.c_str());
  std::FILE* file = fdopen(descriptor, "w+b");
  expect_sorting_file(file != nullptr);
  return file;
}

}  // namespace

LineSorter::LineSorter(std::size_t width, Index most_bytes)
    : width_(width),
      most_held_(std::max<Index>(1, most_bytes / (width * sizeof(double) + sizeof places_[0]))) {
  places_.reserve(most_held_);
  numbers_.reserve(most_held_ * width_);
}

std::span<double> LineSorter::add(Index line) {
  if (places_.size() == most_held_) spill();
  places_.emplace_back(line, numbers_.size());
  numbers_.resize(numbers_.size() + width_);
  return std::span(numbers_).last(width_);
}

void LineSorter::drain(const Visitor& visit) {
  if (runs_.empty()) return drain_memory(visit);
  spill();
  merge_runs(visit);
  runs_.clear();
  file_.reset();
}

void LineSorter::drain_memory(const Visitor& visit) {
  if (!std::ranges::is_sorted(places_)) std::ranges::stable_sort(places_);
  for (const auto& [line, start] : places_) visit(line, std::span(numbers_).subspan(start, width_));
  places_.clear();
  numbers_.clear();
}

void LineSorter::spill() {
  if (!file_) file_ = {open_sorting_file(), [](std::FILE* file) { return std::fclose(file); }};
  const Index start = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({start, start + places_.size()});
  drain_memory([&](Index line, std::span<const double> finding) {
    expect_sorting_file(std::fwrite(&line, sizeof line, 1, file_.get()) == 1 &&
                        std::fwrite(finding.data(), finding.size_bytes(), 1, file_.get()) == 1);
  });
  expect_sorting_file(std::fflush(file_.get()) == 0);
}

void LineSorter::merge_runs(const Visitor& visit) {
  constexpr Index most_read_at_once = 512;
  const Index read_at_once = std::clamp<Index>(most_held_ / runs_.size(), 1, most_read_at_once);
  const std::size_t stored_width = 1 + width_;
  std::vector<std::vector<double>> buffers(runs_.size());
  std::vector<std::span<const double>> unread(runs_.size());
  // Each run's next line. Among equals the earlier run goes first.
  using Head = std::pair<Index, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto offer = [&](std::size_t run) {
    if (auto& [next, end] = runs_[run]; unread[run].empty() && next < end) {
      const Index count = std::min(read_at_once, end - next);
      buffers[run].resize(count * stored_width);
      const Index bytes = stored_width * sizeof(double);
      expect_sorting_file(fseeko(file_.get(), static_cast<off_t>(next * bytes), SEEK_SET) == 0 &&
                          std::fread(buffers[run].data(), bytes, count, file_.get()) == count);
      unread[run] = buffers[run];
      next += count;
    }
    if (!unread[run].empty()) heads.emplace(std::bit_cast<Index>(unread[run].front()), run);
  };
  for (std::size_t run = 0; run < runs_.size(); ++run) offer(run);
  while (!heads.empty()) {
    const auto [line, run] = heads.top();
    heads.pop();
    visit(line, unread[run].subspan(1, width_));
    unread[run] = unread[run].subspan(stored_width);
    offer(run);
  }
}

}  // namespace isopleth
