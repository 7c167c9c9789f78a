// Evaluates points of a model, outside any sweep: one, explained, or a table of them.
#pragma once

#include "api/point_table.hpp"
#include "models/core/context.hpp"
#include "models/core/overwrite.hpp"

namespace isopleth::api {

struct PointQuery {
  std::string model;
  /// Each `name=value`. A row's value wins over these.
  std::vector<std::string> assignments{};
  std::optional<std::string> fidelity{};
  std::uint64_t seed = 0;
  /// Expensive metrics to compute too.
  std::vector<std::string> with{};
};

PointRequest request_for(const Context& context, const PointQuery& query);

/// Where to write what an evaluation saw.
struct DetailFiles {
  std::optional<std::string> timeline{};
  std::optional<std::string> records{};
  std::optional<std::string> periods{};

  [[nodiscard]] bool need_events() const { return timeline || records; }
  /// Throws an `InputError` if one of them is among these.
  void refuse_to_overwrite(const Paths& inputs) const;
};

Answer evaluate(const Context& context, const PointQuery& query, const DetailFiles& files = {});

struct PointResult {
  Status status = Status::ok;
  Outcome outcome{};
  /// Why the model threw.
  std::string failure{};
  bool is_bad_input = false;
  /// For an exported cell that has no point to evaluate: why, as its cube said.
  std::optional<std::string> exported_reason{};

  /// Evaluates the point into this. The earlier stages must be as the evaluator last saw them.
  void compute(Evaluator& evaluator, const ModelSpec& spec, const Point& point,
               int first_changed_stage);

  /// These two are empty where there is none.
  [[nodiscard]] std::string_view reason(const ModelSpec& spec) const;
  [[nodiscard]] std::string_view bottleneck(const ModelSpec& spec) const;
  /// `status`, those two and every metric. Metrics have values only where it is ok.
  [[nodiscard]] std::vector<Field> fields(const ModelSpec& spec) const;
};

using VisitResult = std::function<void(std::size_t row, const PointResult&)>;

/// Visits the result of each row, in order. The table may be one that `export` wrote.
void evaluate_points(const Context& context, PointRequest& request, const PointColumns& columns,
                     const std::vector<std::string>& keep, const VisitResult& visit);

struct PointsFile {
  std::string path;
  std::vector<std::string> keep{};
  /// Repeats each input cell letter for letter, where it would otherwise become a number.
  bool repeats_text = false;
};

/// The rows are the file's own columns, and then the fields of the result.
void evaluate_file(const Context& context, const PointQuery& query, const PointsFile& file,
                   RowSink& rows);

}  // namespace isopleth::api
