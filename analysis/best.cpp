#include "analysis/best.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>

#include "analysis/circumstances.hpp"
#include "analysis/range_ends.hpp"
#include "analysis/readers.hpp"
#include "analysis/requirement.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

struct Entrant {
  /// Less is better. The second breaks ties in the first.
  double score;
  double second_score;
  Index cell;

  auto operator<=>(const Entrant&) const = default;
};

/// The best few of each group, by the group's row-major number.
using Podiums = std::map<Index, std::set<Entrant>>;

std::vector<std::size_t> axes_named(const Scan& scan, const std::vector<std::string>& names) {
  std::vector<std::size_t> axes;
  for (const std::string& name : names) {
    const std::size_t axis = at("--per", [&] { return scan.axis_named(name); });
    if (!index_of(axes, axis)) axes.push_back(axis);
  }
  return axes;
}

/// One pass over the region. Tiles may finish in any order, since entrants have a total one.
class Contest {
 public:
  /// With the `leaders` of a first pass, the cells near enough to them compete in the second goal.
  Contest(const Scan& scan, const BestQuestion& question, const Podiums* leaders)
      : question_(question),
        leaders_(leaders),
        shape_(scan.cube().layout().shape()),
        per_(axes_named(scan, question.per)) {}

  Podiums hold(BoxReaders& readers) {
    readers.read_tiles<Heat>([&](BoxReader& reader, Heat& heat) { run(reader, heat); },
                             [](const Heat& /*heat*/) {});
    return std::move(podiums_);
  }

 private:
  /// The contest within one tile, whose groups have places of their own.
  struct Heat {
    Shape extent;
    /// By cell.
    std::vector<double> scores, places;
    /// By place: the group, and the worst score that can matter there, or NaN if any can.
    std::vector<Index> groups;
    std::vector<double> bounds;
  };

  /// False if that leaves the podium short of full.
  bool enter(std::set<Entrant>& podium, const Entrant& entrant) const {
    if (podium.size() == question_.top && entrant > *podium.rbegin()) return true;
    podium.insert(entrant);
    if (podium.size() > question_.top) podium.erase(std::prev(podium.end()));
    return podium.size() == question_.top;
  }

  [[nodiscard]] double bound_of(Index group) const {
    if (leaders_ == nullptr) {
      const auto podium = podiums_.find(group);
      const bool is_full = podium != podiums_.end() && podium->second.size() == question_.top;
      return is_full ? podium->second.rbegin()->score : no_value;
    }
    const auto podium = leaders_->find(group);
    if (podium == leaders_->end()) return -unbounded;
    const double best = podium->second.begin()->score;
    return std::isinf(best) ? best : best + question_.within * std::abs(best);
  }

  void line_up(const Box& box, Heat& heat) {
    Box corner{box.origin, Shape(box.extent.size(), 1)};
    for (const std::size_t axis : per_) corner.extent[axis] = box.extent[axis];
    const Index places = volume(corner.extent);
    if (heat.places.empty() || heat.extent != box.extent) {
      heat.extent = box.extent;
      heat.places.resize(places);
      std::iota(heat.places.begin(), heat.places.end(), 0);
      heat.places = broadcast(std::move(heat.places), per_, box.extent);
    }
    const Shape groups = project(shape_, per_);
    heat.groups.resize(places);
    for (Index place = 0; place < places; ++place)
      heat.groups[place] = flatten(project(corner.position(place), per_), groups);
    heat.bounds.resize(places);
    const std::scoped_lock lock(mutex_);
    std::ranges::transform(heat.groups, heat.bounds.begin(),
                           [&](Index group) { return bound_of(group); });
  }

  /// A tile with no score within its bound is hardly read.
  void run(BoxReader& reader, Heat& heat) {
    const Box& box = reader.scan.box();
    reader.scores.front().of_box(heat.scores);
    line_up(box, heat);
    // By place, and with offsets for cells.
    std::vector<std::set<Entrant>> podiums(heat.groups.size());
    for (Index offset = 0, cells = heat.scores.size(); offset < cells; ++offset) {
      const auto place = static_cast<std::uint32_t>(heat.places[offset]);
      const double first = heat.scores[offset];
      double& bound = heat.bounds[place];
      if (!(first <= bound) && !std::isnan(bound)) continue;
      reader.scan.seek(offset);
      if (!reader.filter.admits() || std::isnan(first)) continue;
      if (leaders_ == nullptr) {
        if (enter(podiums[place], {first, 0, offset})) bound = podiums[place].rbegin()->score;
      } else if (const double second = reader.scores.back()(); !std::isnan(second)) {
        enter(podiums[place], {second, first, offset});
      }
    }
    const std::scoped_lock lock(mutex_);
    for (std::size_t place = 0; place < podiums.size(); ++place) {
      for (const auto& [score, second_score, offset] : podiums[place])
        enter(podiums_[heat.groups[place]], {score, second_score, box.cell(offset, shape_)});
    }
  }

  const BestQuestion& question_;
  const Podiums* leaders_;
  Shape shape_;
  std::vector<std::size_t> per_;
  std::mutex mutex_;
  Podiums podiums_;
};

/// Among the cells that meet these conditions, which `tally` counts.
Podiums rank(const Scan& scan, const BestQuestion& question,
             const std::vector<std::string>& conditions, Tally& tally) {
  BoxReaders readers(scan, question.goals(), conditions);
  Podiums leaders = Contest(scan, question, nullptr).hold(readers);
  tally = readers.tally();
  if (!question.then || leaders.empty()) return leaders;
  return Contest(scan, question, &leaders).hold(readers);
}

}  // namespace

std::optional<Index> best_cell(Scan& scan, const BestQuestion& question) {
  Tally tally;
  const Podiums podiums = rank(scan, question, question.where, tally);
  if (podiums.empty()) return std::nullopt;
  return podiums.begin()->second.begin()->cell;
}

BestAnswer find_best(Scan& scan, const BestQuestion& question, const Catalog* catalog) {
  const std::vector<std::size_t> per = axes_named(scan, question.per);
  const Conditions conditions(scan, question.goals(), question.where, question.includes_misses);
  BestAnswer answer;
  const Podiums podiums = rank(scan, question, conditions.all(), answer.tally);
  answer.tally.counts = scan.count_cells();
  conditions.account_for_misses(scan, answer.tally);

  std::vector<Index> firsts;
  for (const auto& [group, podium] : podiums) {
    firsts.push_back(podium.begin()->cell);
    for (const Entrant& entrant : podium) {
      answer.winners.push_back(entrant.cell);
      answer.scores.push_back(question.then ? entrant.second_score : entrant.score);
    }
  }
  // No better plan lies beyond the end of a circumstance.
  std::vector<std::size_t> given = per;
  if (catalog != nullptr)
    std::ranges::copy(axes_named(scan, circumstances_chosen_among(scan, question, *catalog)),
                      std::back_inserter(given));
  answer.warnings = warnings_at_ends(scan, firsts, given, question.goals(), catalog);
  if (goal_for(scan.cube().layout(), Purpose::error) &&
      question.goal.formula.find(event_suffix) != std::string::npos)
    answer.warnings.emplace_back(
        "only cells that the closed form calls feasible compete, and the eval command is of its "
        "plan; for the choice of events alone, run with --fidelity event");
  answer.groups_without_winner = volume(project(scan.region().extent, per)) - podiums.size();
  return answer;
}

}  // namespace isopleth
