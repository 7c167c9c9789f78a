// Every question against brute force, on cubes of random shapes and chunks, with any number of
// threads and too little memory.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/best.hpp"
#include "analysis/pareto.hpp"
#include "analysis/regimes.hpp"
#include "analysis/scaling.hpp"
#include "analysis/sensitivity.hpp"
#include "hdf5_schema/chunk_codec.hpp"
#include "hdf5_schema/cube_writer.hpp"
#include "models/core/context.hpp"
#include "models/core/error.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth {
namespace {

/// A cube's values in memory, and its file. Its metrics x, y and z have many ties.
class RandomCube {
 public:
  enum : std::size_t { status, reason, bottleneck, x, y, z, best_n, variables };
  using Cell = std::array<double, variables>;

  explicit RandomCube(unsigned seed) : random_(seed) {
    const Index rank = 1 + below(4);
    for (Index axis = 0; axis < rank; ++axis) {
      shape.push_back(2 + below(std::array<Index, 4>{40, 14, 6, 4}[rank - 1]));
      tile_.push_back(std::min(shape.back(), 1 + below(shape.back() + 1)));
      values.push_back(axis_values(shape.back()));
    }
    const Index levels = below(2) == 0 ? 4 : 100;
    const Index troubled_one_in = below(2) == 0 ? 3 : 40;
    cells.resize(volume(shape));
    for (Cell& cell : cells) cell = random_cell(levels, troubled_one_in);
    write();

    along = below(rank);
    if (const Index held = below(2 * rank); held < rank && held != along) {
      held_ = {held, below(shape[held])};
      at.push_back(fmt::format("a{}={}", held, values[held][held_->second]));
    }
    if (below(2) == 0) where.emplace_back("z >= 1");
    budget = {.threads = 1 + below(4), .bytes = Index{1} << (6 + below(10))};
  }

  Index below(Index count) { return random_() % count; }
  [[nodiscard]] std::filesystem::path path() const { return folder_ / "cube.h5"; }

  [[nodiscard]] bool has(Index cell, Status wanted) const {
    return cells[cell][status] == static_cast<double>(wanted);
  }
  [[nodiscard]] bool is_in_region(Index cell) const {
    return !held_ || unflatten(cell, shape)[held_->first] == held_->second;
  }
  [[nodiscard]] bool admits(Index cell) const {
    return is_in_region(cell) && has(cell, Status::ok) && (where.empty() || cells[cell][z] >= 1);
  }

  /// The cells of each line of the region, in row-major order of the other axes.
  [[nodiscard]] std::vector<std::vector<Index>> lines(std::size_t axis) const {
    std::map<Position, std::vector<Index>> by_start;
    for (Index cell = 0; cell < cells.size(); ++cell) {
      Position start = unflatten(cell, shape);
      start[axis] = 0;
      if (is_in_region(cell)) by_start[start].push_back(cell);
    }
    std::vector<std::vector<Index>> found;
    found.reserve(by_start.size());
    for (const auto& [start, line] : by_start) found.push_back(line);
    return found;
  }

  [[nodiscard]] Index cell_at(const Row& row) const {
    Position position;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      position.push_back(std::ranges::find(values[axis], row[axis]) - values[axis].begin());
    return flatten(position, shape);
  }

  Shape shape;
  std::vector<std::vector<double>> values;
  std::vector<Cell> cells;
  std::size_t along = 0;
  std::vector<std::string> at, where;
  ScanBudget budget;

 private:
  /// Rising, falling or shuffled; a long one may have a zero, which `scaling` passes over.
  std::vector<double> axis_values(Index length) {
    std::vector<double> drawn(length);
    std::iota(drawn.begin(), drawn.end(), length > 2 ? static_cast<double>(below(2)) : 1);
    const Index order = below(3);
    if (order == 1) std::ranges::reverse(drawn);
    for (Index i = 1; order == 2 && i < length; ++i) std::swap(drawn[i], drawn[below(i + 1)]);
    return drawn;
  }

  Cell random_cell(Index levels, Index troubled_one_in) {
    const auto number = [&](Index count) { return static_cast<double>(below(count)); };
    const auto metric = [&] {
      return below(50) == 0 ? no_value : static_cast<float>(number(levels) * 0.7);
    };
    if (below(troubled_one_in) > 0)
      return {1, 0, 1 + number(2), metric(), metric(), metric(), below(9) == 0 ? no_value : 2};
    const double code = std::array{0, 2, 2, 3}.at(below(4));
    return {code, code == 2 ? 1 + number(2) : 0, 0, no_value, no_value, no_value, no_value};
  }

  [[nodiscard]] CubeLayout layout() const {
    CubeLayout made{.reasons = {{"none", "none"}, {"big", "too big"}, {"odd", "too odd"}}};
    std::vector<std::size_t> all;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      made.axes.push_back({{.name = fmt::format("a{}", axis), .kind = Kind::real}, values[axis]});
      all.push_back(axis);
    }
    const auto add = [&](const char* name, Role role, const std::vector<std::string>& choices) {
      const Kind kind = choices.empty() ? Kind::real : Kind::choice;
      made.variables.push_back({{.name = name, .kind = kind, .choices = choices}, role, all});
    };
    add("status", Role::outcome, {"pending", "ok", "infeasible", "failed"});
    add("reason", Role::outcome, {"none", "big", "odd"});
    add("bottleneck", Role::outcome, {"none", "1", "2"});
    for (const char* name : {"x", "y", "z"}) add(name, Role::metric, {});
    add("best_n", Role::best, {});
    return made;
  }

  void write() const {
    const JournalHeader header{layout(), {.cells = {shape, tile_}}};
    const PosixFile file(path(), PosixFile::Access::create_new);
    CubeWriter writer(file, header);
    ChunkEncoder encoder;
    for (Index item = 0; item < header.tiling.items(); ++item) {
      const Box box = header.tiling.cells_of(item);
      const std::vector<Index> offsets = header.tiling.offsets_in(item);
      std::vector columns(variables, std::vector<double>(volume(tile_)));
      Record record{.item = item};
      for (Index i = 0; i < offsets.size(); ++i) {
        const Cell& cell = cells[box.cell(i, shape)];
        ++record.counts.at(static_cast<std::size_t>(cell[status]));
        for (std::size_t k = 0; k < variables; ++k) columns[k][offsets[i]] = cell[k];
      }
      for (std::size_t k = 0; k < variables; ++k)
        record.chunks.push_back(encoder.encode(columns[k], header.layout.variables[k].encoding()));
      writer.add_tile(record);
    }
    writer.finish();
  }

  std::mt19937 random_;
  testing::ScratchFolder folder_;
  Shape tile_;
  std::optional<std::pair<std::size_t, Index>> held_;
};

void check_regimes(const RandomCube& made, Scan& scan) {
  std::vector<std::string> expected;
  for (const std::vector<Index>& line : made.lines(made.along)) {
    for (std::size_t i = 1; i < line.size(); ++i) {
      const RandomCube::Cell& a = made.cells[line[i - 1]];
      const RandomCube::Cell& b = made.cells[line[i]];
      const auto expect = [&](const std::string& what) {
        expected.push_back(fmt::format("{} {} {}", line[i - 1], line[i], what));
      };
      const bool are_ok = made.has(line[i - 1], Status::ok) && made.has(line[i], Status::ok);
      if (a[RandomCube::status] * b[RandomCube::status] == 2)
        expect(a[RandomCube::reason] + b[RandomCube::reason] == 1 ? "big" : "odd");
      if (are_ok && a[RandomCube::bottleneck] != b[RandomCube::bottleneck])
        expect(fmt::format("{}", b[RandomCube::bottleneck]));
      if (are_ok && std::isnan(a[RandomCube::best_n]) != std::isnan(b[RandomCube::best_n]))
        expect(std::isnan(b[RandomCube::best_n]) ? "n=unset" : "n=2");
    }
  }
  std::vector<std::string> found;
  find_regimes(scan, {made.along}, [&](const Change& change, const Row& before, const Row& after) {
    found.push_back(fmt::format("{} {} {}", made.cell_at(before), made.cell_at(after),
                                change.kind == "feasibility" ? change.reason : change.to));
  });
  EXPECT_EQ(found, expected);
}

void check_regimes_when(const RandomCube& made, Scan& scan) {
  const auto holds = [&](Index cell) { return made.cells[cell][RandomCube::x] < 1; };
  std::vector<Index> expected;
  Index from_start = 0;
  Index never = 0;
  for (const std::vector<Index>& line : made.lines(made.along)) {
    from_start += holds(line.front()) ? 1 : 0;
    never += std::ranges::none_of(line, holds) ? 1 : 0;
    for (std::size_t i = 1; i < line.size(); ++i) {
      if (holds(line[i]) && !holds(line[i - 1]) &&
          (made.has(line[i - 1], Status::ok) || made.has(line[i - 1], Status::infeasible)))
        expected.push_back(line[i]);
    }
  }
  std::vector<Index> found;
  const RegimesAnswer answer = find_regimes(
      scan, {made.along, "x < 1"},
      [&](const Change&, const Row&, const Row& after) { found.push_back(made.cell_at(after)); });
  EXPECT_EQ(found, expected);
  EXPECT_EQ(answer.lines_true_from_start, from_start);
  EXPECT_EQ(answer.lines_never_true, never);
}

void check_scaling(const RandomCube& made, Scan& scan, bool only_knees) {
  const auto size = [&](Index cell) {
    return made.values[made.along][unflatten(cell, made.shape)[made.along]];
  };
  const auto rate = [&](Index cell) { return made.cells[cell][RandomCube::x]; };
  const auto cost = [&](Index cell) { return made.cells[cell][RandomCube::y]; };
  std::vector<std::string> expected;
  Index admitted = 0;
  Index knees = 0;
  for (std::vector<Index> line : made.lines(made.along)) {
    std::erase_if(line, [&](Index cell) { return !made.admits(cell) || size(cell) == 0; });
    admitted += line.size();
    std::erase_if(line, [&](Index cell) { return !(rate(cell) > 0); });
    std::ranges::sort(line, {}, size);
    bool has_knee = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const double efficiency = rate(line[i]) / rate(line[0]) / (size(line[i]) / size(line[0]));
      const bool is_knee = efficiency < 0.7 && !std::exchange(has_knee, true);
      const double gain = i == 0 ? 0 : rate(line[i]) - rate(line[i - 1]);
      if (only_knees && !is_knee) continue;
      expected.push_back(
          fmt::format("{} {} {} {}", line[i], efficiency, is_knee,
                      gain > 0 ? (cost(line[i]) - cost(line[i - 1])) / gain : no_value));
    }
    knees += has_knee ? 1 : 0;
  }
  std::vector<std::string> found;
  const ScalingAnswer answer =
      find_scaling(scan, {made.along, {"x", true}, "y", 0.7, made.where, only_knees},
                   [&](const Row& row, const ScalingStep& step) {
                     found.push_back(fmt::format("{} {} {} {}", made.cell_at(row), step.efficiency,
                                                 step.is_knee, step.marginal_cost));
                   });
  EXPECT_EQ(found, expected);
  EXPECT_EQ(answer.knees, knees);
  EXPECT_EQ(answer.tally.admitted, admitted);
}

/// To the last digit, which depends on the order of adding.
void check_effect(const RandomCube& made, const AxisEffect& effect) {
  std::vector<double> ranges;
  std::vector<double> logarithms;
  std::vector<double> has_both;
  for (const std::vector<Index>& line : made.lines(effect.axis)) {
    std::multiset<double> values;
    for (const Index cell : line) {
      const double value = made.cells[cell][RandomCube::x];
      if (made.admits(cell) && !std::isnan(value)) values.insert(value);
    }
    const auto is_infeasible = [&](Index cell) { return made.has(cell, Status::infeasible); };
    if (!values.empty()) has_both.push_back(std::ranges::any_of(line, is_infeasible) ? 1 : 0);
    if (values.size() < 2) continue;
    ranges.push_back(*values.rbegin() - *values.begin());
    if (*values.begin() > 0) logarithms.push_back(std::log(*values.rbegin() / *values.begin()));
  }
  const auto mean = [](const std::vector<double>& terms) {
    return std::accumulate(terms.begin(), terms.end(), 0.0) / static_cast<double>(terms.size());
  };
  EXPECT_EQ(effect.lines, ranges.size());
  EXPECT_EQ(
      fmt::format("{} {} {}", effect.mean_range, effect.typical_ratio, effect.changes_feasibility),
      fmt::format("{} {} {}", mean(ranges), std::exp(mean(logarithms)), mean(has_both)));
}

void check_pareto(const RandomCube& made, Scan& scan, ParetoQuestion question) {
  question.where = made.where;
  std::map<std::vector<double>, std::vector<Index>> points;
  for (Index cell = 0; cell < made.cells.size(); ++cell) {
    std::vector<double> scores;
    scores.reserve(question.goals.size());
    for (std::size_t i = 0; i < question.goals.size(); ++i)
      scores.push_back((question.goals[i].maximize ? -1 : 1) * made.cells[cell][RandomCube::x + i]);
    if (made.admits(cell) && !std::isnan(std::accumulate(scores.begin(), scores.end(), 0.0)))
      points[scores].push_back(cell);
  }
  // Only a point that comes before another can beat it.
  std::vector<std::vector<double>> front;
  for (const auto& point : points) {
    const auto beats = [&](const std::vector<double>& other) {
      return std::ranges::equal(other, point.first, std::less_equal{});
    };
    if (std::ranges::none_of(front, beats)) front.push_back(point.first);
  }
  std::vector<FrontCell> expected;
  for (const auto& point : points) {
    const auto is_near = [&](const std::vector<double>& other) {
      return std::ranges::equal(point.first, other, [&](double score, double leading) {
        return score <= leading + question.within * std::abs(leading);
      });
    };
    const bool is_on_front = std::ranges::binary_search(front, point.first);
    if (!is_on_front && (question.within == 0 || std::ranges::none_of(front, is_near))) continue;
    for (const Index cell : point.second) {
      expected.push_back({point.first, cell, is_on_front});
      if (is_on_front && question.distinct) break;
    }
  }
  EXPECT_TRUE(find_front(scan, question).cells == expected);
  if (expected.empty()) return;
  question.most_cells = expected.size() - 1;
  EXPECT_THROW(find_front(scan, question), InputError);
}

void check_best(const RandomCube& made, Scan& scan, Index top, bool has_second_goal) {
  BestQuestion question{.goal = {"x"}, .where = made.where, .top = top};
  std::vector<std::size_t> per;
  for (std::size_t axis = made.along + 1; axis-- > 1;) {
    per.push_back(axis);
    question.per.push_back(fmt::format("a{}", axis));
  }
  if (has_second_goal) question.then = {"y + 1", true};
  question.within = has_second_goal ? 1.5 : 0;
  using Entry = std::tuple<double, double, Index>;
  std::map<Position, std::set<Entry>> groups;
  for (Index cell = 0; cell < made.cells.size(); ++cell) {
    if (made.admits(cell) && !std::isnan(made.cells[cell][RandomCube::x]))
      groups[project(unflatten(cell, made.shape), per)].emplace(made.cells[cell][RandomCube::x], 0,
                                                                cell);
  }
  std::vector<Index> expected;
  for (const auto& [group, entries] : groups) {
    std::set<Entry> finalists;
    const double least = std::get<0>(*entries.begin());
    for (const auto& [score, unused, cell] : entries) {
      const double second = has_second_goal ? -made.cells[cell][RandomCube::y] : 0;
      if (!has_second_goal || (score <= least + 1.5 * least && !std::isnan(second)))
        finalists.emplace(second, score, cell);
    }
    for (Index place = 0; place < std::min<Index>(top, finalists.size()); ++place)
      expected.push_back(std::get<2>(*std::next(finalists.begin(), static_cast<int>(place))));
  }
  EXPECT_EQ(find_best(scan, question).winners, expected);
}

TEST(Questions, AgreeWithBruteForceWhateverTheShapeChunksThreadsAndMemory) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomCube made(seed);
    const Cube cube(made.path());
    Scan scan(cube, made.at, made.budget);
    check_regimes(made, scan);
    check_regimes_when(made, scan);
    check_scaling(made, scan, made.below(2) == 0);
    const std::vector<AxisEffect> effects = find_sensitivity(scan, "x", made.where).effects;
    EXPECT_EQ(effects.size(), made.shape.size() - made.at.size());
    for (const AxisEffect& effect : effects) check_effect(made, effect);
    ParetoQuestion front{.goals = {{"x"}, {"y", true}, {"z"}}};
    front.goals.resize(2 + made.below(2));
    front.within = made.below(2) == 0 ? 0 : 0.4;
    front.distinct = made.below(2) == 0;
    check_pareto(made, scan, front);
    const Index top = 1 + made.below(4);
    check_best(made, scan, top, made.below(2) == 0);
  }
}

TEST(Questions, AFrontOutlivesMoreTiesThanAnAnswerMayHold) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const RandomCube made(seed);
    const Cube cube(made.path());
    Scan scan(cube, {}, made.budget);
    // All cells tie, but for one that beats them.
    Index winner = made.cells.size() - 1;
    while (winner > 0 && !made.has(winner, Status::ok)) --winner;
    std::string is_other = "0";
    for (std::size_t axis = 0; axis < made.shape.size(); ++axis)
      is_other += fmt::format(" + (a{} != {})", axis,
                              made.values[axis][unflatten(winner, made.shape)[axis]]);
    const ParetoAnswer found =
        find_front(scan, {.goals = {{"min(1, " + is_other + ")"}, {"1"}}, .most_cells = 1});
    EXPECT_THAT(found.cells, ::testing::ElementsAre(::testing::Field(&FrontCell::cell, winner)));
  }
}

TEST(Questions, OnlyTheCallingThreadIsAskedWhetherToStop) {
  const RandomCube made(3);
  const std::thread::id caller = std::this_thread::get_id();
  int asked = 0;
  const Cube cube(made.path(), [&] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    if (++asked == 2) throw Stopped();
  });
  Scan scan(cube, {}, {.threads = 3});
  ASSERT_GT(scan.tiles().size(), 2);
  EXPECT_THROW(find_sensitivity(scan, "x", {}), Stopped);
  EXPECT_EQ(asked, 2);
}

TEST(Questions, DamageThatAnotherThreadMeetsReachesTheCaller) {
  const RandomCube made(3);
  haddr_t address = 0;
  {
    const h5::Handle file = h5::open_to_read(made.path());
    const h5::Handle x = h5::open_dataset(file, "x");
    h5::check(
        H5Dget_chunk_info(x, h5::Handle(H5Dget_space(x)), 1, nullptr, nullptr, &address, nullptr));
  }
  std::fstream(made.path(), std::ios::in | std::ios::out | std::ios::binary)
          .seekp(static_cast<std::streamoff>(address))
      << "rubbish";
  const Cube cube(made.path());
  Scan scan(cube, {}, {.threads = 3});
  EXPECT_THAT(testing::refusal([&] { find_sensitivity(scan, "x", {}); }),
              ::testing::HasSubstr("x is damaged"));
}

}  // namespace
}  // namespace isopleth
