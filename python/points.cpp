// Binds the evaluation of points, and calibration.
#include "api/points.hpp"

#include <algorithm>
#include <span>

#include <pybind11/numpy.h>

#include "api/calibration.hpp"
#include "api/launch.hpp"
#include "models/core/option_values.hpp"
#include "python/call.hpp"

namespace isopleth::python {
namespace {

using Codes = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

/// Each is a header, its distinct values, and a code for each row.
using FrameColumns = std::vector<std::tuple<std::string, Texts, Codes>>;

api::PointColumns point_columns(FrameColumns columns, std::size_t rows) {
  api::PointColumns points{.rows = rows, .origin = "the table", .place_of = [](std::size_t row) {
                             return fmt::format("the table's row {}", row);
                           }};
  for (auto& [header, labels, codes] : columns) {
    const std::span all(codes.data(), rows);
    points.columns.push_back({parse_header(header), std::move(labels), {all.begin(), all.end()}});
  }
  return points;
}

/// A column of names, as pandas keeps one.
class Categories {
 public:
  void add(std::string_view name) {
    if (name.empty()) return codes_.push_back(-1);
    auto found = known_.find(name);
    if (found == known_.end()) found = known_.emplace(name, std::ssize(known_)).first;
    codes_.push_back(found->second);
  }

  [[nodiscard]] py::tuple codes_and_names() const {
    const py::list names(known_.size());
    for (const auto& [name, code] : known_) names[static_cast<std::size_t>(code)] = to_python(name);
    return py::make_tuple(Codes(std::ssize(codes_), codes_.data()), names);
  }

 private:
  std::map<std::string, std::int64_t, std::less<>> known_;
  std::vector<std::int64_t> codes_;
};

py::tuple evaluate_frame(Call& call, const api::PointQuery& query, FrameColumns columns,
                         std::size_t rows, const Texts& keep) {
  const api::PointColumns points = point_columns(std::move(columns), rows);
  std::optional<PointRequest> made;
  call.without_gil([&](const Context& context) { made.emplace(api::request_for(context, query)); });
  PointRequest& request = made.value();  // NOLINT(bugprone-unchecked-optional-access)
  const ModelSpec& spec = request.spec();
  const std::size_t width = spec.metrics.size();
  py::array_t<double> metrics({rows, width});
  const std::span values(metrics.mutable_data(), rows * width);
  Categories status;
  Categories reason;
  Categories bottleneck;
  const auto store = [&](std::size_t row, const api::PointResult& result) {
    const std::span line = values.subspan(row * width, width);
    if (result.status == Status::ok) {
      std::ranges::copy(result.outcome.metrics, line.begin());
    } else {
      std::ranges::fill(line, no_value);
    }
    status.add(name_of(result.status));
    reason.add(result.reason(spec));
    bottleneck.add(result.bottleneck(spec));
  };
  call.without_gil(
      [&](const Context& context) { api::evaluate_points(context, request, points, keep, store); });
  const py::dict units;
  for (const Metric& metric : spec.metrics) units[to_python(metric.name)] = metric.unit;
  return py::make_tuple(units, metrics,
                        py::dict(py::arg("status") = status.codes_and_names(),
                                 py::arg("reason") = reason.codes_and_names(),
                                 py::arg("bottleneck") = bottleneck.codes_and_names()));
}

}  // namespace

void bind_points(py::module_& module) {
  py::enum_<Kind>(module, "Kind")
      .value("real", Kind::real)
      .value("integer", Kind::integer)
      .value("boolean", Kind::boolean)
      .value("choice", Kind::choice);
  py::class_<api::PointQuery>(module, "PointQuery")
      .def(py::init([](const std::string& model, const Texts& assignments, const Text& fidelity,
                       const std::string& seed, const Texts& with) {
        return api::PointQuery{
            model, assignments, fidelity,
            static_cast<std::uint64_t>(whole_number("seed", seed, 0, largest_seed)), with};
      }));
  module.def("evaluate", [](Call& call, const api::PointQuery& query, const Text& timeline,
                            const Text& records, const Text& periods, const Text& from) {
    return call.ask([&](const Context& context, RowSink&) {
      if (from) return api::evaluate_from(context, *from, query, {timeline, records, periods});
      return api::evaluate(context, query, {timeline, records, periods});
    });
  });
  module.def("launch", [](Call& call, const api::PointQuery& query, const std::string& checkpoint) {
    return call.ask(
        [&](const Context& context, RowSink&) { return api::launch(context, query, checkpoint); });
  });
  module.def("evaluate_frame", &evaluate_frame);
  module.def("calibrate", [](Call& call, const api::PointQuery& query, const Texts& paths,
                             const std::string& output, const Texts& keep, const Texts& only,
                             const Text& description, bool fits, bool cross_validates,
                             const InputFiles::Snapshot& files) {
    return call.ask([&](const Context& context, RowSink&) {
      return api::calibrate(context, {query, paths, output, keep, only, description,
                                      fitting_for(fits, cross_validates), files});
    });
  });
}

}  // namespace isopleth::python
