#include "sweeps/expression.hpp"

#include <cmath>
#include <functional>
#include <mutex>

#include <muParser.h>

#include "models/core/error.hpp"

namespace isopleth {
namespace {

template <class Comparison>
double compare_as_stored(double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return 0;
  return Comparison{}(static_cast<float>(left), static_cast<float>(right)) ? 1 : 0;
}

/// 0.29 * 100 is 29, and not the number just below it.
double without_noise(double value) {
  constexpr double rounding_error = 1e-14;
  const double whole = std::round(value);
  return std::abs(value - whole) <= rounding_error * std::abs(whole) ? whole : value;
}

void define_operators(mu::Parser& parser) {
  const auto comparison = [&](const char* symbol, mu::fun_type2 compare) {
    parser.DefineOprt(std::string(float32_prefix) + symbol, compare, mu::prCMP);
  };
  comparison("<", compare_as_stored<std::less<>>);
  comparison("<=", compare_as_stored<std::less_equal<>>);
  comparison(">", compare_as_stored<std::greater<>>);
  comparison(">=", compare_as_stored<std::greater_equal<>>);
  comparison("==", compare_as_stored<std::equal_to<>>);
  comparison("!=", compare_as_stored<std::not_equal_to<>>);
  parser.DefineOprt("%", [](double a, double b) { return std::fmod(a, b); }, mu::prMUL_DIV);
  parser.DefineFun("floor", +[](double x) { return std::floor(without_noise(x)); });
  parser.DefineFun("ceil", +[](double x) { return std::ceil(without_noise(x)); });
  // muparser's own divides two logarithms, which is not exact for powers of two.
  parser.DefineFun("log2", +[](double x) { return std::log2(x); });
}

std::unique_ptr<mu::Parser> compile(const std::string& code, const Formula& formula,
                                    std::span<double> values, int results) {
  // muparser reads numbers through a locale that all its parsers share.
  static std::mutex shared_state;
  const std::scoped_lock lock(shared_state);
  try {
    auto parser = std::make_unique<mu::Parser>();
    // Its optimiser turns x / 49 into x * (1 / 49), and then floor(49 / 49) is 0.
    parser->EnableOptimizer(false);
    define_operators(*parser);
    for (const std::size_t index : formula.reads)
      parser->DefineVar(fmt::format("v{}", index), &values[index]);
    parser->SetExpr(code);
    parser->Eval();
    if (parser->GetNumResults() != results) {
      throw InputError("a comma may only separate a function's arguments; decimals take a point");
    }
    return parser;
  } catch (const mu::ParserError&) {
    throw InputError(
        "the formula is incomplete, or an operator, argument or bracket is out of place");
  }
}

}  // namespace

const std::vector<std::string>& function_names() {
  static const std::vector<std::string> names = {"floor", "ceil", "min", "max",
                                                 "abs",   "sqrt", "log2"};
  return names;
}

std::optional<std::size_t> lone_variable(const Formula& formula) {
  if (formula.reads.size() != 1 || formula.code != fmt::format(" v{}", formula.reads.front()))
    return std::nullopt;
  return formula.reads.front();
}

Expression::Expression(const Formula& formula, std::span<double> values)
    : whole_(compile(formula.code, formula, values, 1)),
      sides_(formula.sides.empty() ? nullptr : compile(formula.sides, formula, values, 2)) {
  if (const std::optional<std::size_t> lone = lone_variable(formula)) lone_ = &values[*lone];
}

Expression::Expression(Expression&&) noexcept = default;
Expression& Expression::operator=(Expression&&) noexcept = default;
Expression::~Expression() = default;

double Expression::computed() const { return whole_->Eval(); }

Shortfall Expression::sides() const {
  if (!sides_) return {};
  int count = 0;
  const double* results = sides_->Eval(count);
  return {.value = results[0], .limit = results[1]};
}

}  // namespace isopleth
