#include "analysis/atlas/atlas.hpp"

#include <algorithm>
#include <memory>

#include <libdeflate.h>

#include "analysis/atlas/fleet.hpp"
#include "analysis/atlas/page_data.hpp"
#include "analysis/cube_model.hpp"
#include "analysis/eval_command.hpp"
#include "analysis/requirement.hpp"
#include "analysis/staleness.hpp"
#include "models/core/error.hpp"
#include "models/core/input_files.hpp"
#include "models/core/text.hpp"

namespace isopleth {

/// The files of `page/`, and plotly.js if the build found it.
Shelf atlas_files();

namespace {

using nlohmann::json;

constexpr std::size_t largest_page = 9'500'000;
constexpr std::size_t most_contenders = 20'000;
constexpr Index most_detailed_plans = 10'000;

std::string_view file_named(std::string_view name) {
  const Shelf shelf = atlas_files();
  if (const auto index = index_named(shelf.files, name)) return shelf.files[*index].text;
  throw std::runtime_error(fmt::format(
      "this build has no {}.js; install python3-plotly or set ISOPLETH_PLOTLY_JS, and build again",
      name));
}

/// Debian's is not minified, and would fill most of a page.
std::string packed_plotly() {
  constexpr int level = 4;
  const std::string_view text = file_named("plotly");
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  Buffer bytes(libdeflate_zlib_compress_bound(compressor.get(), text.size()));
  bytes.resize(libdeflate_zlib_compress(compressor.get(), text.data(), text.size(), bytes.data(),
                                        bytes.size()));
  return base64(bytes);
}

/// `special` letters become what `escaped` makes of their codes.
std::string with_escapes(std::string_view text, std::string_view special,
                         fmt::format_string<int> escaped) {
  std::string safe;
  for (const char letter : text) {
    if (special.find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format(escaped, int{letter});
    }
  }
  return safe;
}

std::string page_around(const json& data, const std::string& plotly, const std::string& command) {
  // Nothing in the data can end the script element that it stands in.
  std::string scripts = fmt::format(
      "<script type=\"application/json\" id=\"atlas-data\">{}</script>\n"
      "<script type=\"text/plain\" id=\"plotly-packed\">{}</script>\n",
      with_escapes(data.dump(-1, ' ', false, json::error_handler_t::replace), "<", "\\u{:04x}"),
      plotly);
  for (const std::string& name :
       split("words elements glossary address cube formula question view limits purchase plan_card "
             "situations decision plans comparison controls axes picking figure day trust tradeoff "
             "frontier outlines regimes map_drawing map scaling basis main"))
    scripts += fmt::format("<script>\n{}</script>\n", file_named(name));
  std::string page(file_named("page"));
  // From the end, so that no mark is sought in what has been filled in.
  const auto fill = [&](std::string_view mark, std::string_view text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  fill("<!-- scripts -->", scripts);
  fill("<!-- command -->", with_escapes(command, "<&", "&#{};"));
  fill("/* style */", file_named("style"));
  return page;
}

ContestRules contest_for(const Scan& scan, const Situations& situations,
                         const std::vector<LimitField>& limits) {
  const BestQuestion& question = situations.question;
  ContestRules contest{.goals = question.goals()};
  for (const Goal& goal : situations.kept[situations.opening].found.front_goals) {
    if (std::ranges::count(contest.goals, goal.formula, &Goal::formula) == 0)
      contest.goals.push_back(goal);
  }
  for (const LimitField& limit : limits) {
    if (!limit.formula.empty()) contest.limits.push_back(limit.formula);
  }
  std::ranges::copy_if(question.where, std::back_inserter(contest.fixed),
                       [&](const std::string& one) { return !is_a_limit(one, limits); });
  const std::vector<std::string> all =
      Conditions(scan, question.goals(), contest.fixed, question.includes_misses).all();
  if (all.size() > contest.fixed.size()) contest.requirement = all.back();
  return contest;
}

/// The contenders, and then the best of the rest in each situation.
std::vector<Index> plans_worth_details(const Cube& cube, const Situations& situations,
                                       std::vector<Index> cells) {
  constexpr Index most_cells_searched = 10'000'000;
  if (volume(cube.layout().shape()) <= most_cells_searched) {
    for (const Situation& situation : situations.kept) {
      Scan scan(cube, situation.at);
      const BestQuestion many{.goal = situations.question.goal,
                              .top = most_detailed_plans / situations.kept.size(),
                              .includes_misses = true};
      std::ranges::copy(find_best(scan, many).winners, std::back_inserter(cells));
    }
  }
  cells.resize(std::min<std::size_t>(cells.size(), most_detailed_plans));
  return cells;
}

std::string rule_of(const Situations& situations, const CubeLayout& layout) {
  std::vector<std::string> held(situations.axes.size());
  std::ranges::transform(situations.axes, held.begin(),
                         [&](std::size_t axis) { return layout.axes[axis].name; });
  return situations.kept[situations.opening].found.rule +
         (held.empty() ? "" : ", for each " + join_with_and(held));
}

std::vector<std::string> notices_of(const Situations& situations) {
  std::vector<std::string> notices;
  const std::size_t kept = situations.kept.size();
  if (kept < situations.whole) {
    notices.push_back(fmt::format("the page has plans for {} of {}; --at gives any other", kept,
                                  counted(situations.whole, "circumstance")));
  }
  if (const std::size_t answered = situations.winners().size(); answered > 0 && answered < kept) {
    notices.push_back(fmt::format("no plan qualifies in {} of {}", kept - answered,
                                  counted(kept, "circumstance")));
  }
  return notices;
}

}  // namespace

Atlas make_atlas(const Cube& cube, const AtlasRequest& request, const Catalog& catalog) {
  const Scan scan(cube, request.at);
  const Situations situations = study_situations(cube, request.at, request.best, catalog);
  const std::optional<Goal> bill = bill_of(scan, catalog);
  const ModelSpec spec = spec_of(cube.layout().provenance, catalog);
  const std::vector<LimitField> limits = limit_fields(cube.layout(), spec, bill);
  json data = describe_atlas(scan, request, situations, limits);
  data["bill"] = bill.value_or(Goal{}).formula;
  data["changesOverTime"] = changes_over_time(cube.layout(), spec);
  data["canLaunch"] = spec.launcher != nullptr;
  data["stale"] = why_stale(cube.layout().provenance, catalog);

  std::vector<std::vector<std::string>> slices(situations.kept.size());
  std::ranges::transform(situations.kept, slices.begin(), &Situation::at);
  const std::vector<Index> winners = situations.winners();
  Contenders contenders =
      find_contenders(cube, slices, contest_for(scan, situations, limits), most_contenders);
  const Details details =
      find_details(scan, catalog, winners, plans_worth_details(cube, situations, contenders.cells));
  add_details(data, details);
  std::ranges::copy(winners, std::back_inserter(contenders.cells));
  add_contenders(data, scan, contenders.contest, contenders.cells);

  const std::string plotly = packed_plotly();
  const std::vector<Index>& opening = situations.kept[situations.opening].found.answer.winners;
  const std::string command =
      opening.empty() ? "" : command_to_explain(scan, scan.row_at(opening.front()));
  constexpr std::size_t room_for_coordinates = 500'000;
  const std::size_t fixed = page_around(data, plotly, command).size() + room_for_coordinates;
  if (fixed >= largest_page)
    throw InputError("the cube's names alone are too many for a page; shorten its axes of names");
  std::vector<Position> through(winners.size());
  std::ranges::transform(winners, through.begin(),
                         [&](Index winner) { return unflatten(winner, cube.layout().shape()); });
  if (through.empty()) through.push_back(scan.region().origin);
  const Sample sample = take_sample(scan, through, (largest_page - fixed) / 4 * 3);
  add_sample(data, scan, sample);

  Atlas atlas{page_around(data, plotly, command),
              rule_of(situations, cube.layout()),
              volume(scan.region().extent),
              volume(sample.shape()),
              situations.tally,
              notices_of(situations)};
  if (!details.obstacle.empty())
    atlas.notices.push_back("warning: the page has no breakdowns and no day: " + details.obstacle);
  return atlas;
}

}  // namespace isopleth
