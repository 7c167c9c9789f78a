// A formula compiled against an array of values. This is the only code that sees muparser.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "models/core/outcome.hpp"
#include "sweeps/formula.hpp"

namespace mu {
class Parser;
}

namespace isopleth {

/// Before a comparison in a formula's code, makes it round both sides to float32.
inline constexpr std::string_view float32_prefix = "#";

const std::vector<std::string>& function_names();

/// That of a formula which is one name and no more.
std::optional<std::size_t> lone_variable(const Formula& formula);

class Expression {
 public:
  /// `values` has one element for each variable, and must stay where it is.
  Expression(const Formula& formula, std::span<double> values);
  Expression(Expression&&) noexcept;
  Expression& operator=(Expression&&) noexcept;
  ~Expression();

  [[nodiscard]] double value() const { return lone_ != nullptr ? *lone_ : computed(); }

  /// False for zero and for NaN.
  [[nodiscard]] bool holds() const { return std::abs(value()) > 0; }

  /// The two sides of a formula that is one inequality; otherwise unknown.
  [[nodiscard]] Shortfall sides() const;

 private:
  [[nodiscard]] double computed() const;

  std::unique_ptr<mu::Parser> whole_;
  std::unique_ptr<mu::Parser> sides_;
  /// Where the formula is one name, as most goals are.
  const double* lone_ = nullptr;
};

}  // namespace isopleth
