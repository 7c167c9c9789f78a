#include "models/rag/plan/explain.hpp"

#include <algorithm>

#include "models/core/text.hpp"

namespace isopleth::rag {
namespace {

void note_log(Explanation& result, const Flow& log) {
  std::vector<std::string> models(log.models.begin(), log.models.end());
  std::erase(models, "");
  result.note_if(
      true,
      "The log has {}. top_k and rerank_candidates still say how many results a search keeps.",
      counted(log.questions.size(), "question"));
  result.note_if(!models.empty(),
                 "Its models ({}) are priced by llm and the _parameters, not by their names.",
                 join(models, ", "));
}

void note_table(Explanation& result, const Point& point, const QualityTable& table) {
  std::vector<std::string> unlisted;
  for (const std::size_t parameter : declarations().in.algorithm) {
    const bool is_moot =
        std::ranges::count(result.moot, parameter, &Explanation::Moot::parameter) > 0;
    if (point.given(Key<double>{parameter}) && !is_moot && !table.has_column(parameter))
      unlisted.push_back(declarations().spec.parameters[parameter].name);
  }
  result.note_if(!unlisted.empty(),
                 "The quality table has no column for {}; its figures are taken to hold for the "
                 "values given.",
                 join(unlisted, ", "));
}

}  // namespace

Explanation explain_flow(const Sources& sources, const Point& point) {
  const Inputs& in = declarations().in;
  Explanation result;
  in.index.explain(result, point, in.index.read(point, in.flow));
  in.flow.explain(result, point);
  sources.serving.explain_formats(result, point);
  const Flow* log = sources.logs.find(point);
  in.models.explain(result, log != nullptr ? log->demand() : flow_of(in.flow.read(point)).demand());
  return result;
}

Explanation explain_point(const Sources& sources, const Point& point) {
  Explanation result = explain_flow(sources, point);
  declarations().in.load.explain(result, point);
  const PointValues for_serving = sources.serving.point_for(point, 1);
  const serving::SetupSources& setup = sources.serving.sources().setup;
  result.followed.push_back(
      {declarations().spec.parameter_index("gpu_price"), setup.gpu_price(for_serving.point())});
  const Count made_for = setup.llm(for_serving.point()).longest_context;
  if (made_for > 0)
    result.followed.push_back(
        {declarations().spec.parameter_index("max_model_len"), real(made_for)});
  if (const Flow* log = sources.logs.find(point)) note_log(result, *log);
  const QualityTable* table = sources.tables.find(point);
  if (table != nullptr) note_table(result, point, *table);
  result.note_if(
      table == nullptr && sources.program.command.empty(),
      "There is no quality_table and no evaluator, so quality and recall have no value.");
  return result;
}

}  // namespace isopleth::rag
