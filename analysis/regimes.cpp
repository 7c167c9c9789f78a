#include "analysis/regimes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/lines.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

bool are_unlike(double one, double other) {
  return one != other && !(std::isnan(one) && std::isnan(other));
}

/// Follows the lines of a pencil, and notes the neighbours that differ. Its columns are the
/// variables compared, and then one more: whether `when` holds, or without it the reason. A finding
/// is the position of the second cell, and those columns for each of the two.
class NeighbourWatch {
 public:
  NeighbourWatch(const Scan& scan, const RegimesQuestion& question, const RegimeJudge& judge)
      : scan_(scan),
        along_(question.along),
        has_when_(question.when.has_value()),
        compared_(judge.compared()),
        width_(compared_.size() + 1) {}

  [[nodiscard]] std::size_t finding_width() const { return 1 + 2 * width_; }

  void digest(BoxReader& reader, BoxColumns& columns) const {
    columns.resize(width_);
    std::vector<double>& last = columns.back();
    const Index before = count_of(reader.filter.tally().counts, Status::infeasible);
    if (has_when_) {
      reader.scores.front().of_box(last);
    } else {
      last.resize(volume(reader.scan.box().extent));
    }
    reader.filter.blank_rejected(last);
    if (has_when_) {
      for (double& value : last) value = std::abs(value) > 0 ? 1 : 0;
    } else if (count_of(reader.filter.tally().counts, Status::infeasible) > before) {
      last = reader.scan.column(scan_.stored(CubeLayout::reason));
    }
    for (std::size_t i = 0; i < compared_.size(); ++i)
      columns[i] = reader.scan.column(compared_[i]);
  }

  void follow(const LineStretch& stretch, const BoxColumns& columns, LineWalk& walk) {
    const BoxLines& lines = stretch.lines;
    ends_.resize(lines.count * width_);
    mark_steps(columns, lines.stride);
    const std::size_t watched = has_when_ ? width_ : width_ - 1;
    lines.for_each([&](Index line, Index start) {
      const auto note = [&](Index step) {
        const Index offset = start + step * lines.stride;
        const std::span<double> finding = walk.note(line);
        finding[0] = static_cast<double>(stretch.box.origin[along_] + step);
        for (std::size_t i = 0; i < width_; ++i) {
          finding[1 + i] = step == 0 ? ends_[line * width_ + i] : columns[i][offset - lines.stride];
          finding[1 + width_ + i] = columns[i][offset];
        }
      };
      bool changes_at_seam = false;
      for (std::size_t i = 0; i < watched && !stretch.is_first; ++i)
        changes_at_seam =
            changes_at_seam || are_unlike(ends_[line * width_ + i], columns[i][start]);
      if (changes_at_seam) note(0);
      for (Index step = 1; step < lines.length; ++step) {
        if (is_step_[start + step * lines.stride] != 0) note(step);
      }
      for (std::size_t i = 0; i < width_ && !stretch.is_last; ++i)
        ends_[line * width_ + i] = columns[i][start + (lines.length - 1) * lines.stride];
    });
  }

  /// Counts the lines on which `when` holds from the start, and those on which it never does.
  void count_truths(const LineStretch& stretch, const std::vector<double>& holds,
                    RegimesAnswer& answer) {
    const BoxLines& lines = stretch.lines;
    if (stretch.is_first) ever_holds_.assign(lines.count, 0);
    lines.for_each([&](Index line, Index start) {
      if (stretch.is_first && holds[start] != 0) ++answer.lines_true_from_start;
      for (Index step = 0; step < lines.length && ever_holds_[line] == 0; ++step)
        ever_holds_[line] = holds[start + step * lines.stride];
      if (stretch.is_last && ever_holds_[line] == 0) ++answer.lines_never_true;
    });
  }

  /// One of a finding's cells: side 0 is before the change, and side 1 after.
  void unpack(const Row& line, std::span<const double> finding, std::size_t side,
              RegimeJudge::Cell& cell) const {
    const std::span<const double> values = finding.subspan(1 + side * width_, width_);
    const auto position = static_cast<Index>(finding[0]) - 1 + side;
    cell.row = line;
    cell.row[along_] = scan_.cube().layout().axes[along_].values[position];
    for (std::size_t i = 0; i < compared_.size(); ++i) cell.row[compared_[i]] = values[i];
    cell.status = static_cast<Status>(cell.row[scan_.stored(CubeLayout::status)]);
    cell.holds = has_when_ && values.back() != 0;
    if (!has_when_ && cell.status == Status::infeasible)
      cell.row[scan_.stored(CubeLayout::reason)] = values.back();
  }

 private:
  /// Marks the cells that differ from the one `stride` before.
  void mark_steps(const BoxColumns& columns, Index stride) {
    is_step_.assign(columns.front().size(), 0);
    for (const std::vector<double>& column :
         std::span(columns).first(has_when_ ? width_ : width_ - 1)) {
      if (is_uniform(column)) continue;
      for (Index offset = stride, cells = column.size(); offset < cells; ++offset) {
        if (are_unlike(column[offset], column[offset - stride])) is_step_[offset] = 1;
      }
    }
  }

  const Scan& scan_;
  std::size_t along_;
  bool has_when_;
  std::vector<std::size_t> compared_;
  std::size_t width_;
  /// For each line, the columns of its last cell so far.
  std::vector<double> ends_;
  std::vector<double> ever_holds_;
  std::vector<std::uint16_t> is_step_;
};

}  // namespace

RegimeJudge::RegimeJudge(Scan& scan, const std::optional<std::string>& when) : scan_(scan) {
  if (when) {
    when_ = at("--when", [&] { return scan.compile(*when); });
    return;
  }
  scan.need(scan.stored(CubeLayout::bottleneck));
  const std::vector<CubeVariable>& variables = scan.cube().layout().variables;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].role == Role::best) scan.need(plan_.emplace_back(scan.stored(i)));
  }
}

std::vector<std::size_t> RegimeJudge::compared() const {
  std::vector<std::size_t> variables = plan_;
  variables.push_back(scan_.stored(CubeLayout::status));
  if (!when_) variables.push_back(scan_.stored(CubeLayout::bottleneck));
  return variables;
}

void RegimeJudge::read_current(Cell& cell) const {
  cell.row = scan_.current();
  cell.status = scan_.status();
  cell.holds = cell.status == Status::ok && when_ && when_->holds();
}

void RegimeJudge::compare(const Cell& before, const Cell& after,
                          const std::function<void(const Change&)>& report) const {
  const auto is_known = [](const Cell& cell) {
    return cell.status == Status::ok || cell.status == Status::infeasible;
  };
  const auto differs = [&](std::size_t variable) {
    return are_unlike(before.row[variable], after.row[variable]);
  };
  // One side of the searched values that differ, such as "tp=4 pp=2".
  const auto changed_plan = [&](const Cell& cell) {
    constexpr std::size_t prefix = std::string_view("best_").size();
    std::vector<std::string> parts;
    for (const std::size_t variable : plan_) {
      if (differs(variable))
        parts.push_back(scan_.variables()[variable].name.substr(prefix) + "=" +
                        label(cell, variable));
    }
    return join(parts, " ");
  };

  if (!is_known(before) || !is_known(after)) return;
  const std::size_t bottleneck = scan_.stored(CubeLayout::bottleneck);
  if (when_) {
    if (after.holds && !before.holds)
      report({"when", before.status == Status::ok ? "false" : "infeasible", "true"});
  } else if (before.status != after.status) {
    report({"feasibility", std::string(name_of(before.status)), std::string(name_of(after.status)),
            label(before.status == Status::ok ? after : before, scan_.stored(CubeLayout::reason))});
  } else if (after.status == Status::ok) {
    if (differs(bottleneck))
      report({"bottleneck", label(before, bottleneck), label(after, bottleneck)});
    if (std::ranges::any_of(plan_, differs))
      report({"plan", changed_plan(before), changed_plan(after)});
  }
}

std::string RegimeJudge::label(const Cell& cell, std::size_t variable) const {
  return std::isnan(cell.row[variable])
             ? "unset"
             : format_value(scan_.variables()[variable], cell.row[variable]);
}

RegimesAnswer find_regimes(Scan& scan, const RegimesQuestion& question,
                           const ChangeVisitor& visit) {
  const RegimeJudge judge(scan, question.when);
  NeighbourWatch watch(scan, question, judge);
  std::vector<Index> positions(scan.region().extent[question.along]);
  std::iota(positions.begin(), positions.end(), 0);
  LineWalk walk(scan, question.along, positions, watch.finding_width());
  BoxReaders readers(scan, question.when ? std::vector{Goal{*question.when}} : std::vector<Goal>{},
                     {});
  RegimesAnswer answer;
  RegimeJudge::Cell before;
  RegimeJudge::Cell after;
  const std::function<void(const Change&)> report = [&](const Change& change) {
    ++answer.changes;
    visit(change, before.row, after.row);
  };
  walk.run(
      readers,
      [&](BoxReader& reader, const LineStretch& /*stretch*/, BoxColumns& columns) {
        watch.digest(reader, columns);
      },
      [&](const LineStretch& stretch, const BoxColumns& columns) {
        watch.follow(stretch, columns, walk);
        if (question.when) watch.count_truths(stretch, columns.back(), answer);
      },
      [&](const Row& line, std::span<const double> finding) {
        watch.unpack(line, finding, 0, before);
        watch.unpack(line, finding, 1, after);
        judge.compare(before, after, report);
      });
  answer.tally = readers.tally();
  return answer;
}

}  // namespace isopleth
