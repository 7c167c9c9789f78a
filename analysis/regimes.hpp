// Where the character of the answer changes between neighbouring cells along one axis.
#pragma once

#include <optional>

#include "analysis/tally.hpp"

namespace isopleth {

struct Change {
  /// "bottleneck", "feasibility", "plan" or "when".
  std::string kind;
  std::string from;
  std::string to;
  /// For a change of feasibility, why the infeasible side is so.
  std::string reason{};
};

/// Tells what differs between two cells.
class RegimeJudge {
 public:
  struct Cell {
    Row row;
    Status status = Status::pending;
    bool holds = false;
  };

  /// If `when` is given, the only change is its turning true.
  RegimeJudge(Scan& scan, const std::optional<std::string>& when);

  /// The scan's variables in which two cells must differ for there to be a change. With `when`,
  /// whether it holds counts too.
  [[nodiscard]] std::vector<std::size_t> compared() const;

  void read_current(Cell& cell) const;

  /// Nothing is said of a pending or failed cell.
  void compare(const Cell& before, const Cell& after,
               const std::function<void(const Change&)>& report) const;

 private:
  [[nodiscard]] std::string label(const Cell& cell, std::size_t variable) const;

  const Scan& scan_;
  std::optional<Expression> when_;
  std::vector<std::size_t> plan_;
};

struct RegimesQuestion {
  std::size_t along = 0;

  std::optional<std::string> when{};
};

struct RegimesAnswer {
  Tally tally;
  Index changes = 0;
  /// For `when`: the lines along the axis on which it holds from the first cell, and on none.
  Index lines_true_from_start = 0;
  Index lines_never_true = 0;
};

/// Gets a change and the cells on either side, of which only the axes and status are certain to be
/// read.
using ChangeVisitor = std::function<void(const Change&, const Row& before, const Row& after)>;

/// Visits line by line, in row-major order of the other axes.
RegimesAnswer find_regimes(Scan& scan, const RegimesQuestion& question, const ChangeVisitor& visit);

}  // namespace isopleth
