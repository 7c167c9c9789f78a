// A line is the cells that differ only along one axis. Lines are numbered in row-major order of the
// other axes, and answered in that order, though a chunk holds short stretches of scattered lines.
//
// As in a domain decomposition, the region is cut into slabs, and those into pencils. A slab is the
// least box of whole tiles whose lines have consecutive numbers. A pencil is a slab's tiles that
// lie behind one another along the axis. A question follows one pencil at a time, with a little
// state for each of its lines, and its findings are put in order at the end of the slab.
#pragma once

#include "analysis/line_sorter.hpp"
#include "analysis/readers.hpp"

namespace isopleth {

/// The shape of a slab.
Shape slab_along(std::size_t along, const Grid& tiles);

/// Where the lines of a box lie among its cells.
struct BoxLines {
  BoxLines(const Shape& extent, std::size_t along);

  /// Calls `visit(line, offset of its first cell)` for each, in row-major order.
  template <class LineVisitor>
  void for_each(LineVisitor visit) const {
    Index line = 0;
    for (Index block = 0; line < count; block += stride * length) {
      for (Index start = block; start < block + stride; ++start) visit(line++, start);
    }
  }

  Index stride, length, count;
};

/// One tile's share of a pencil.
struct LineStretch {
  Box box;
  BoxLines lines;
  /// The positions on the axis to visit, in order, counted from the box's origin.
  std::span<const Index> steps;
  bool is_first, is_last;
};

/// A value for each cell of a box, for each of several things.
using BoxColumns = std::vector<std::vector<double>>;

class LineWalk {
 public:
  /// Visits these positions of each line, in this order. A finding is `finding_width` numbers.
  LineWalk(const Scan& scan, std::size_t along, const std::vector<Index>& positions,
           std::size_t finding_width);

  using Digester = std::function<void(BoxReader&, const LineStretch&, BoxColumns&)>;
  using Follower = std::function<void(const LineStretch&, const BoxColumns&)>;
  /// Gets a row in which only the other axes are set, and may use the rest.
  using Reporter = std::function<void(Row& line, std::span<const double> finding)>;

  /// `digest` runs on any thread. On this one, `follow` gets each pencil's stretches in order, and
  /// `report` gets what it notes, line by line.
  void run(BoxReaders& readers, const Digester& digest, const Follower& follow,
           const Reporter& report);

  /// For `follow`: room for a finding on one of the stretch's lines.
  std::span<double> note(Index line) { return findings_.add(numbers_[line]); }

 private:
  /// Consecutive positions to visit that lie in one tile.
  struct Segment {
    Index origin;
    std::vector<Index> steps{};
  };

  void cut_into_segments(const std::vector<Index>& positions);
  void lay_out_pencils();
  [[nodiscard]] LineStretch stretch(Index item) const;
  void number_lines(const Box& box);
  void report_slab(const Reporter& report);

  const Scan& scan_;
  std::size_t along_;
  Grid tiles_;
  std::vector<Segment> segments_;
  /// The region and its tiles with the axis cut to one cell, so that a cell stands for a line.
  Grid pencils_;
  Index pencils_in_slab_ = 1;
  /// Of the lines of the pencil that is being followed.
  std::vector<Index> numbers_;
  LineSorter findings_;
};

}  // namespace isopleth
