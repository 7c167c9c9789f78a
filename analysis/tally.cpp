#include "analysis/tally.hpp"

#include "models/core/error.hpp"

namespace isopleth {

void Tally::add(const Tally& more) {
  std::ranges::transform(counts, more.counts, counts.begin(), std::plus{});
  admitted += more.admitted;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    limits[i].cells += more.limits[i].cells;
    limits[i].nearest.keep_nearer(more.limits[i].nearest);
  }
}

CellFilter::CellFilter(Scan& scan, const std::vector<std::string>& where) : scan_(scan) {
  scan.need(scan.stored(CubeLayout::reason));
  const Cube& cube = scan.cube();
  // The cube knows its nearest misses only as a whole.
  const bool is_whole = scan.region().extent == cube.layout().shape();
  for (std::size_t code = 0; code < cube.layout().reasons.size(); ++code) {
    const Reason& reason = cube.layout().reasons[code];
    tally_.limits.push_back({.meaning = reason.meaning,
                             .unit = reason.unit,
                             .nearest = is_whole ? cube.summary().nearest[code] : Shortfall{}});
  }
  for (const std::string& condition : where) {
    conditions_.push_back(at("--where", [&] { return scan.compile(condition); }));
    tally_.limits.push_back({.meaning = "the plan misses " + condition});
  }
}

bool CellFilter::admits() {
  const Status status = scan_.status();
  ++tally_.counts.at(static_cast<std::size_t>(status));
  if (status == Status::infeasible) {
    ++tally_.limits[static_cast<std::size_t>(scan_.current()[scan_.stored(CubeLayout::reason)])]
          .cells;
  }
  if (status != Status::ok) return false;
  for (std::size_t i = 0; i < conditions_.size(); ++i) {
    if (conditions_[i].holds()) continue;
    Limit& limit = tally_.limits[tally_.limits.size() - conditions_.size() + i];
    ++limit.cells;
    // The nearest miss is of interest only while there is no answer.
    if (tally_.admitted == 0) limit.nearest.keep_nearer(conditions_[i].sides());
    return false;
  }
  ++tally_.admitted;
  return true;
}

void CellFilter::blank_rejected(std::span<double> values) {
  constexpr auto ok = static_cast<std::size_t>(Status::ok);
  const std::vector<double>& status = scan_.column(scan_.stored(CubeLayout::status));
  const bool has_conditions = !conditions_.empty();
  Index plainly_admitted = values.size();
  const bool admits_all = !has_conditions && is_uniform(status) && status.front() == ok;
  for (Index offset = 0; !admits_all && offset < values.size(); ++offset) {
    if (!has_conditions && status[offset] == ok) continue;
    --plainly_admitted;
    scan_.seek(offset);
    if (!admits()) values[offset] = no_value;
  }
  tally_.counts[ok] += plainly_admitted;
  tally_.admitted += plainly_admitted;
}

Tally tally_cells(const Cube& cube) {
  Scan scan(cube, {});
  CellFilter filter(scan, {});
  scan.for_each_cell([&](const Box& /*box*/, Index /*offset*/) { filter.admits(); });
  return filter.tally();
}

}  // namespace isopleth
