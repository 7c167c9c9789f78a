// Reads a cube of any model, a box at a time, from its metadata alone.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "hdf5_schema/cube_labels.hpp"

namespace isopleth {

/// Whether all are the same, bit for bit, as a chunk's categories often are. It is far quicker than
/// looking at each.
bool is_uniform(std::span<const double> values);

class Cube {
 public:
  /// Throws an `InputError` for a file that is missing, foreign, damaged or too new.
  /// `before_reading` is called for each box, and may end a long question by throwing.
  explicit Cube(const std::filesystem::path& path, std::function<void()> before_reading = [] {});
  ~Cube();
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;

  [[nodiscard]] const CubeLayout& layout() const { return labels_.layout; }
  [[nodiscard]] const Summary& summary() const { return labels_.summary; }

  /// The shape of a chunk: boxes on this grid are the cheapest to read.
  [[nodiscard]] const Shape& tile() const { return tile_; }

  /// A value for each cell of the box, row-major, repeated along axes that the variable lacks.
  void read(std::size_t variable, const Box& box, std::vector<double>& values) const;
  /// The same without `before_reading`, which is for the thread that opened the cube.
  void read_on_any_thread(std::size_t variable, const Box& box, std::vector<double>& values) const;
  /// Calls `before_reading`, for a thread that has others read for it.
  void allow_stop() const { before_reading_(); }

  /// At most `limit` of them.
  [[nodiscard]] std::vector<Failure> failures(Index limit) const;

 private:
  struct Handles;

  std::filesystem::path path_;
  std::function<void()> before_reading_;
  std::unique_ptr<Handles> handles_;
  CubeLabels labels_;
  Shape tile_;
};

}  // namespace isopleth
