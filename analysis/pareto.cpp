#include "analysis/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "analysis/dominance.hpp"
#include "analysis/readers.hpp"
#include "analysis/requirement.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

void check_size(Index cells, Index most) {
  if (cells > most)
    throw InputError("the answer has over {}; narrow it with --at or --where, or add --distinct",
                     counted(most, "cell"));
}

/// The front of the cells that it has been given. Newcomers wait until there are enough of them to
/// be worth a new tree.
class Front {
 public:
  explicit Front(const ParetoQuestion& question)
      : most_cells_(question.most_cells),
        distinct_(question.distinct),
        cells_(question.goals.size()),
        tree_(std::make_shared<DominanceTree>(cells_)) {}

  void add(const ScoredCells& more) {
    for (std::size_t i = 0; i < more.size(); ++i) cells_.add(more.scores(i), more.cell(i));
    if (cells_.size() > settled_ + settled_ / 4) settle();
  }

  void settle() {
    cells_ = cells_.unbeaten();
    // Later cells may yet beat all these ties, so they are no reason to give up.
    has_lost_ties_ = has_lost_ties_ || (!distinct_ && cells_.size() > most_cells_);
    if (distinct_ || has_lost_ties_) cells_ = cells_.distinct();
    settled_ = cells_.size();
    check_size(settled_, most_cells_);
    auto tree = std::make_shared<const DominanceTree>(cells_);
    const std::scoped_lock lock(mutex_);
    tree_ = std::move(tree);
  }

  [[nodiscard]] const ScoredCells& cells() const { return cells_; }
  [[nodiscard]] bool has_lost_ties() const { return has_lost_ties_; }

  /// As last settled. Any thread may ask.
  [[nodiscard]] std::shared_ptr<const DominanceTree> tree() const {
    const std::scoped_lock lock(mutex_);
    return tree_;
  }

 private:
  Index most_cells_;
  bool distinct_;
  bool has_lost_ties_ = false;
  ScoredCells cells_;
  std::size_t settled_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const DominanceTree> tree_;
};

/// Picks from one tile after another.
class TileSieve {
 public:
  /// By their numbers in the cube.
  ScoredCells picked;

  /// Picks the tile's own front, less what the tree beats.
  void pick_unbeaten(BoxReader& reader, const DominanceTree& tree) {
    const std::size_t goals = reader.scores.size();
    victors_.resize(std::max(victors_.size(), volume(reader.scan.box().extent) * goals), no_value);
    ScoredCells hopeful(goals);
    Scores last_victor;
    for_each_scored(reader, [&](Scores scores, Index offset) {
      const std::span<double> usual_victor(&victors_[offset * scores.size()], scores.size());
      if (beats(usual_victor, scores)) return;
      if (last_victor.empty() || !beats(last_victor, scores))
        last_victor = tree.victor_over(scores);
      if (last_victor.empty()) return hopeful.add(scores, offset);
      for (std::size_t i = 0; i < scores.size(); ++i) usual_victor[i] = last_victor[i];
    });
    keep(hopeful.unbeaten(), reader.scan);
  }

  template <class IsWanted>
  void pick_if(BoxReader& reader, IsWanted is_wanted) {
    ScoredCells wanted(reader.scores.size());
    for_each_scored(reader, [&](Scores scores, Index offset) {
      if (is_wanted(scores)) wanted.add(scores, offset);
    });
    keep(wanted, reader.scan);
  }

 private:
  /// Visits the admitted cells that have a number for every goal.
  template <class Visitor>
  void for_each_scored(BoxReader& reader, Visitor visit) {
    columns_.resize(reader.scores.size());
    for (std::size_t goal = 0; goal < columns_.size(); ++goal)
      reader.scores[goal].of_box(columns_[goal]);
    reader.filter.blank_rejected(columns_.front());
    std::vector<double> scores(columns_.size());
    with_goal_count(scores.size(), [&](auto goals) {
      for (Index offset = 0, cells = columns_.front().size(); offset < cells; ++offset) {
        bool has_gap = false;
        for (std::size_t goal = 0; goal < goals; ++goal) {
          scores[goal] = columns_[goal][offset];
          has_gap = has_gap || std::isnan(scores[goal]);
        }
        if (!has_gap) visit(Scores(scores.data(), goals), offset);
      }
    });
  }

  void keep(const ScoredCells& by_offset, const Scan& scan) {
    const Shape shape = scan.cube().layout().shape();
    picked = ScoredCells(by_offset.goals());
    for (std::size_t i = 0; i < by_offset.size(); ++i)
      picked.add(by_offset.scores(i), scan.box().cell(by_offset.cell(i), shape));
  }

  std::vector<std::vector<double>> columns_;
  /// For each offset, the scores of what last beat the cell there. Tiles are alike, so they usually
  /// beat the next tile's too.
  std::vector<double> victors_;
};

/// Tells whether scores are within a share of some point's, in every goal.
class Margin {
 public:
  Margin(const ScoredCells& front, double share) : tree_(mirrored_edge(front, share)) {}

  /// `mirrored` is scratch space.
  [[nodiscard]] bool holds(Scores scores, std::vector<double>& mirrored) const {
    mirrored.resize(scores.size());
    std::ranges::transform(scores, mirrored.begin(), std::negate{});
    return tree_.matches(mirrored);
  }

 private:
  /// With the signs turned, a cell is within the margin if a point of its edge is no worse.
  static ScoredCells mirrored_edge(const ScoredCells& front, double share) {
    ScoredCells edge(front.goals());
    std::vector<double> point(front.goals());
    for (std::size_t i = 0; i < front.size(); ++i) {
      std::ranges::transform(front.scores(i), point.begin(),
                             [&](double score) { return -(score + share * std::abs(score)); });
      if (std::ranges::none_of(point, [](double score) { return std::isnan(score); }))
        edge.add(point, 0);
    }
    return edge;
  }

  DominanceTree tree_;
};

}  // namespace

ParetoAnswer find_front(Scan& scan, const ParetoQuestion& question) {
  const Conditions conditions(scan, question.goals, question.where, question.includes_misses);
  BoxReaders readers(scan, question.goals, conditions.all());
  Front front(question);
  readers.read_tiles<TileSieve>(
      [&](BoxReader& reader, TileSieve& sieve) { sieve.pick_unbeaten(reader, *front.tree()); },
      [&](const TileSieve& sieve) { front.add(sieve.picked); });
  front.settle();
  ParetoAnswer answer{.tally = readers.tally()};
  conditions.account_for_misses(scan, answer.tally);

  const std::shared_ptr<const DominanceTree> tree = front.tree();
  const auto is_on_front = [&](Scores scores) { return tree->victor_over(scores).empty(); };
  const auto list = [&](const ScoredCells& cells) {
    check_size(answer.cells.size() + cells.size(), question.most_cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Scores scores = cells.scores(i);
      answer.cells.push_back({{scores.begin(), scores.end()}, cells.cell(i), is_on_front(scores)});
    }
  };
  if (!front.has_lost_ties()) list(front.cells());
  if (front.has_lost_ties() || question.within > 0) {
    const Margin margin(front.cells(), question.within);
    readers.read_tiles<TileSieve>(
        [&](BoxReader& reader, TileSieve& sieve) {
          std::vector<double> scratch;
          sieve.pick_if(reader, [&](Scores scores) {
            return (front.has_lost_ties() && is_on_front(scores)) ||
                   (question.within > 0 && margin.holds(scores, scratch) && !is_on_front(scores));
          });
        },
        [&](const TileSieve& sieve) { list(sieve.picked); });
  }
  std::ranges::sort(answer.cells);
  return answer;
}

}  // namespace isopleth
