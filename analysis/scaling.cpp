#include "analysis/scaling.hpp"

#include <algorithm>
#include <cstring>

#include "analysis/lines.hpp"
#include "models/core/error.hpp"

namespace isopleth {
namespace {

struct Reading {
  double size = no_value;
  double throughput = no_value;
  double cost = no_value;
};

double efficiency_at(const Reading& now, const Reading& start) {
  return now.throughput / start.throughput / (now.size / start.size);
}

ScalingStep step_to(const Reading& now, const Reading& start, const Reading& before) {
  const double gained = now.throughput - before.throughput;
  return {
      .cost = now.cost,
      .speedup = now.throughput / start.throughput,
      .efficiency = efficiency_at(now, start),
      .marginal_efficiency = gained / (now.size - before.size) / (start.throughput / start.size),
      .marginal_cost = gained > 0 ? (now.cost - before.cost) / gained : no_value};
}

/// The positions of the positive values, from the least.
std::vector<Index> ascending(const CubeAxis& axis) {
  if (!axis.is_number())
    throw InputError("--along {}: scaling needs an axis of numbers", axis.name);
  std::vector<Index> order;
  for (Index i = 0; i < axis.values.size(); ++i) {
    if (axis.values[i] > 0) order.push_back(i);
  }
  if (order.size() < 2)
    throw InputError("--along {}: scaling needs two or more values above zero", axis.name);
  std::ranges::sort(order, {}, [&](Index i) { return axis.values[i]; });
  return order;
}

/// A step, as it waits for its line's turn.
struct NotedStep {
  Reading now, start, before;
  double metric = no_value;
  bool is_knee = false;
};

/// What is known of a line so far.
struct Climb {
  Reading start, before;
  bool has_knee = false;

  [[nodiscard]] bool has_started() const { return !std::isnan(start.size); }

  /// Goes on along a stretch of the line, whose first cell is at `first` and has the size
  /// `sizes[0]`.
  template <class Note>
  void follow(const ScalingQuestion& question, const LineStretch& stretch,
              const BoxColumns& columns, Index first, const double* sizes, Note note) {
    for (const Index step : stretch.steps) {
      if (has_knee && question.only_knees) return;
      const Index offset = first + step * stretch.lines.stride;
      const double metric = columns.front()[offset];
      if (!(metric > 0)) continue;
      const Reading now{sizes[step], question.throughput.maximize ? metric : 1 / metric,
                        question.cost ? columns.back()[offset] : no_value};
      if (!has_started()) start = now;
      const bool is_knee = !has_knee && efficiency_at(now, start) < question.threshold;
      if (is_knee || !question.only_knees) note(NotedStep{now, start, before, metric, is_knee});
      before = now;
      has_knee = has_knee || is_knee;
    }
  }
};

/// The metric, NaN where the cell is not admitted, and the cost if there is one.
void read_steps(BoxReader& reader, const LineStretch& stretch, BoxColumns& columns) {
  columns.resize(reader.scores.size());
  for (std::size_t i = 0; i < columns.size(); ++i) reader.scores[i].of_box(columns[i]);
  if (stretch.steps.size() == stretch.lines.length)
    return reader.filter.blank_rejected(columns.front());
  // The cells that are passed over stay out of the tally.
  stretch.lines.for_each([&](Index /*line*/, Index start) {
    for (const Index step : stretch.steps) {
      const Index offset = start + step * stretch.lines.stride;
      reader.scan.seek(offset);
      if (!reader.filter.admits()) columns.front()[offset] = no_value;
    }
  });
}

}  // namespace

ScalingAnswer find_scaling(Scan& scan, const ScalingQuestion& question,
                           const ScalingVisitor& visit) {
  const CubeAxis& axis = scan.cube().layout().axes[question.along];
  const std::vector<Index> order = ascending(axis);
  std::vector<Goal> figures = {{question.throughput.formula}};
  if (question.cost) figures.push_back({*question.cost});
  BoxReaders readers(scan, figures, question.where);
  LineWalk walk(scan, question.along, order, sizeof(NotedStep) / sizeof(double));

  ScalingAnswer answer;
  std::vector<Climb> climbs;
  const auto follow = [&](const LineStretch& stretch, const BoxColumns& columns) {
    if (!stretch.is_first || !stretch.is_last) climbs.resize(stretch.lines.count);
    const double* sizes = &axis.values[stretch.box.origin[question.along]];
    stretch.lines.for_each([&](Index line, Index start) {
      Climb climb = stretch.is_first ? Climb{} : climbs[line];
      climb.follow(question, stretch, columns, start, sizes, [&](const NotedStep& noted) {
        std::memcpy(walk.note(line).data(), &noted, sizeof noted);
      });
      if (stretch.is_last) {
        answer.lines += static_cast<Index>(climb.has_started());
        answer.knees += static_cast<Index>(climb.has_knee);
      } else {
        climbs[line] = climb;
      }
    });
  };
  walk.run(readers, read_steps, follow, [&](Row& line, std::span<const double> finding) {
    NotedStep noted;
    std::memcpy(static_cast<void*>(&noted), finding.data(), sizeof noted);
    ScalingStep step = step_to(noted.now, noted.start, noted.before);
    step.metric = noted.metric;
    step.is_knee = noted.is_knee;
    line[question.along] = noted.now.size;
    visit(line, step);
  });
  answer.tally = readers.tally();
  return answer;
}

}  // namespace isopleth
