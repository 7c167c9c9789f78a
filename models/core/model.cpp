#include "models/core/model.hpp"

#include <array>
#include <cctype>
#include <map>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

template <class Item>
std::size_t find(const std::vector<Item>& items, std::string_view wanted, std::string_view what,
                 std::string_view model) {
  if (const auto index = index_named(items, wanted)) return *index;
  if (const auto index = index_named(items, lower_case(trim(wanted)))) return *index;
  throw InputError("{} is not a {} of {}; {}", wanted, what, model,
                   suggestion(wanted, names_of(items)));
}

}  // namespace

MetricKey ModelSpec::add_metric(Metric metric) {
  metrics.push_back(std::move(metric));
  return {metrics.size() - 1};
}

std::vector<std::size_t> ModelSpec::usual_metrics() const {
  std::vector<std::size_t> usual;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    if (!metrics[i].expensive) usual.push_back(i);
  }
  return usual;
}

std::size_t ModelSpec::parameter_index(std::string_view wanted) const {
  return find(parameters, wanted, "parameter", name);
}

std::size_t ModelSpec::metric_index(std::string_view wanted) const {
  return find(metrics, wanted, "metric", name);
}

std::size_t ModelSpec::fidelity_index(std::string_view wanted) const {
  return find(fidelities, wanted, "fidelity", name);
}

void Evaluator::evaluate_with(const std::vector<double>& /*constants*/, const Point& /*point*/,
                              Outcome& /*outcome*/) {
  throw InputError(
      "this fidelity cannot be calibrated; calibrate the closed form, whose profile it shares");
}

ConstantsAt Model::constants_at(const Point& /*point*/) const {
  throw InputError("{} has no constants to calibrate", spec().name);
}

LinkReading Model::read_link(const LinkMeasurement& link, const Point& point) const {
  LinkReading reading;
  for (const auto& [constant, value] : constants_from(link, point))
    reading.constants[constant] = {value};
  return reading;
}

std::map<std::size_t, double> Model::constants_from(const LinkMeasurement& /*link*/,
                                                    const Point& /*point*/) const {
  throw InputError("{} has no network constants for an nccl-tests log to set", spec().name);
}

void Model::load(std::size_t parameter, const std::string& /*name_or_path*/,
                 const std::filesystem::path& /*folder*/, InputFiles& /*files*/) {
  throw std::logic_error(fmt::format("{} declares the source {} but does not override load",
                                     spec().name, spec().parameters.at(parameter).name));
}

void check_own_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool reserved =
      name.starts_with("best_") ||
      index_of(std::array{"status", "reason", "bottleneck", "failed_cell", "failure_message"},
               name);
  if (reserved) throw InputError("the cube uses the name {} itself; choose another", name);
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0 ||
      !std::ranges::all_of(name, is_plain))
    throw InputError(
        "a name is a letter followed by letters, digits and underscores; choose another than "
        "\"{}\"",
        name);
}

}  // namespace isopleth
