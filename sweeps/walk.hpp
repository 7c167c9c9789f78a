// Evaluates a box of cells, and a box of candidates in each. The two together are one nest of
// loops, with the axes of later stages innermost whatever their order in the file, so that the
// model redoes as little as it can. A formula is computed in the outermost loop that fixes its
// value. Where the model has shortcuts, candidates that cannot win are skipped, and the innermost
// cells are evaluated a column at a time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "models/core/shortcuts.hpp"
#include "sweeps/frame.hpp"

namespace isopleth {

/// Columns in the row-major order of a whole tile. Cells outside the box stay pending.
struct TileValues {
  std::vector<std::uint8_t> status;
  /// Zero for none; then the codes of `Sweep::reasons`, and the model's bottlenecks from 1.
  std::vector<std::uint8_t> reason;
  std::vector<std::uint8_t> bottleneck;
  /// One column for each stored metric, NaN unless the cell is ok.
  std::vector<std::vector<float>> metrics;
  /// Of each cell's winner, where the sweep searches.
  std::vector<Standing> standings;

  std::vector<Failure> failures;
  /// For each reason, the nearest of the cells that it ruled out.
  std::vector<Shortfall> nearest;
  /// The points that the model was asked to evaluate, as against those that a formula or a bound
  /// ruled out.
  Index evaluated = 0;
};

/// Some of a tile's cells, by their offsets in it.
struct Selection {
  std::span<const Index> cells;
  /// Others, which are marked failed and never tried.
  std::span<const Failure> failed{};
  /// Told of each cell as it is begun.
  std::function<void(Index)> on_cell{};
};

class Walk {
 public:
  /// `sweep` must outlive the walk.
  explicit Walk(const Sweep& sweep) : Walk(sweep, sweep.options) {}
  Walk(const Sweep& sweep, const EvaluatorOptions& options);

  void take_as_measured(const std::vector<double>& metrics) {
    evaluator_->take_as_measured(metrics);
  }

  /// Once this asks it to stop, `evaluate` leaves the remaining cells pending.
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }

  /// The result is valid until the next call. It does not depend on earlier calls.
  const TileValues& evaluate(const Box& cells, const Shape& tile, const Box& candidates,
                             const Selection* selection = nullptr);

 private:
  /// The formulas to compute again when a loop advances.
  struct Rules {
    std::vector<std::size_t> derived;
    std::vector<std::size_t> require;
  };
  struct Loop {
    std::size_t dimension;
    Index first;
    Index count;
    Index cell_stride;
    Index candidate_stride;
    Rules rules;
    /// In each of its turns.
    Index cells_within = 1;
  };
  /// The innermost loops, flattened into rows that the model evaluates together.
  struct Rows {
    std::size_t first_level = 0;
    /// From the first row's cell.
    std::vector<Index> offsets;
    /// One metric of a column, on its way to the cells.
    std::vector<float> rounded = std::vector<float>(ColumnEvaluator::most_rows);
    /// For each of those loops, its parameter's value in each row.
    std::vector<std::vector<double>> values;
  };
  struct Place {
    Index cell = 0;
    Index candidate = 0;
    /// The first formula that rules it out, or `unblocked`.
    std::size_t blocked;
    /// No candidate within has a lower score.
    float least_score = -std::numeric_limits<float>::infinity();
  };

  void reset(Index size);
  void walk(const Box& cells, const Shape& tile, const Box& candidates, Index first_offset);
  Rules nest_loops(const Box& cells, const Shape& tile, const Box& candidates);
  void place_bound();
  [[nodiscard]] bool fits_a_column(const Loop& loop) const;
  void lay_out_rows();
  std::size_t apply(const Rules& rules, std::size_t blocked);
  void descend(std::size_t level, Place outer);
  [[nodiscard]] bool is_outranked(const Place& place) const;
  float least_score();
  void visit_rows(const Place& first);
  void set_row(std::size_t row);
  bool record_rows(Index first_cell, std::size_t first_row, std::size_t count);
  void visit(const Place& place);
  void judge(const Place& place);
  bool prevails(const Place& place, std::uint32_t tier, float score);
  void record_answer(const Place& place, float score);
  void record_miss(const Place& place, std::size_t reason, const Shortfall& shortfall);
  void record_failure(const Place& place, const std::string& message);
  void record_overflow(const Place& place, std::size_t metric);
  void mark_failed(Index cell, const std::string& message);
  void mark(Index cell, Status status, std::size_t reason, std::size_t bottleneck);
  void summarise(const Box& cells, const Shape& tile);

  const Sweep& sweep_;
  ReasonCodes reasons_;
  std::vector<Dimensions> dependencies_;
  Frame frame_;
  std::vector<Expression> require_;
  std::vector<Expression> where_;
  std::optional<Expression> objective_;
  double objective_sign_ = 1;
  std::vector<std::size_t> judged_metrics_;
  std::size_t first_metric_;
  std::size_t bottleneck_variable_;
  bool has_bottlenecks_;

  std::unique_ptr<Evaluator> evaluator_;
  ObjectiveBound* bound_ = nullptr;
  ColumnEvaluator* columns_ = nullptr;
  Outcome outcome_;
  int first_changed_stage_ = 0;
  std::stop_token stop_;

  std::vector<Loop> loops_;
  /// The dimensions that the bound holds over, and the loop in each turn of which it is found.
  Dimensions bounded_;
  std::optional<std::size_t> bound_level_;
  Rows rows_;
  std::vector<Column> row_parameters_;
  TileValues values_;
  /// Of each cell's nearest miss, where the sweep searches.
  std::vector<Shortfall> shortfalls_;
  std::map<Index, std::string> messages_;
};

}  // namespace isopleth
