#include "sweeps/rules.hpp"

#include <algorithm>
#include <utility>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

class RuleReader {
 public:
  RuleReader(Sweep& sweep, const VariableBinder& binder) : sweep_(sweep), binder_(binder) {}

  void read(const toml::table& file, const Sections& sections) {
    read_derived(sections.derived);
    for (const toml::node* node : list_at(file, "require"))
      sweep_.require.push_back(formula(*node, false));
    if (const toml::node* optimize = file.get("optimize")) read_optimize(*optimize);
    if (const toml::node* search = file.get("search")) read_search(*search);
    for (const toml::node* node : list_at(file, "store")) {
      const auto stored = index_named(sweep_.variables, scalar_text(*node, "each name in store"));
      if (stored && sweep_.is_derived(*stored)) read_.push_back(*stored);
    }
    binder_.refuse_unread_names(read_);
  }

 private:
  Formula formula(const toml::node& node, bool sees_results) {
    const std::string text = scalar_text(node, "a formula");
    return at(place_of(node), [&] {
      Formula parsed = parse_formula(text, sweep_.variables);
      for (const std::size_t variable : parsed.reads) {
        const std::string& name = sweep_.variables[variable].name;
        if (sweep_.is_result(variable) && !sees_results) {
          throw InputError(
              "{} is a result, not yet known here; constrain it with `where` in [optimize], "
              "or with --where when asking the cube",
              name);
        }
        if (!sweep_.is_result(variable) && !binder_.has_value(variable)) {
          throw InputError(
              "`{}` reads {}, which the sweep does not give; write its value in [fixed] or in the "
              "formula",
              text, name);
        }
        read_.push_back(variable);
      }
      return parsed;
    });
  }

  void read_derived(const std::vector<SweepEntry>& entries) {
    std::vector<Derived> waiting = std::exchange(sweep_.derived, {});
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Variable& target = sweep_.variables[waiting[i].variable];
      if (!target.is_number() && target.kind != Kind::boolean) {
        throw InputError("{} is a name, and formulas give numbers; use an axis of cases",
                         entries[i].place());
      }
      waiting[i].formula = formula(*entries[i].node, false);
    }
    while (!waiting.empty()) {
      const auto is_waiting = [&](std::size_t variable) {
        return std::ranges::count(waiting, variable, &Derived::variable) > 0;
      };
      const auto ready = std::ranges::find_if(waiting, [&](const Derived& rule) {
        return std::ranges::none_of(rule.formula.reads, is_waiting);
      });
      if (ready == waiting.end()) {
        const std::string& name = sweep_.variables[waiting.front().variable].name;
        throw InputError("{} depends on a value that depends on itself; break the circle",
                         std::ranges::find(entries, name, &SweepEntry::name)->place());
      }
      sweep_.derived.push_back(*ready);
      waiting.erase(ready);
    }
  }

  void read_optimize(const toml::node& node) {
    refuse_unknown_keys(node, "[optimize]", {"minimize", "maximize", "where", "over"});
    const toml::table& table = *node.as_table();
    const bool maximize = table.contains("maximize");
    if (maximize == table.contains("minimize") || sweep_.searched().empty()) {
      throw InputError(
          "{}: [optimize] needs exactly one of minimize and maximize, and something to search in "
          "over",
          place_of(node));
    }
    sweep_.objective = {formula(*table.get(maximize ? "maximize" : "minimize"), true), maximize};
    for (const toml::node* condition : list_at(table, "where"))
      sweep_.where.push_back(formula(*condition, true));
  }

  void read_search(const toml::node& node) {
    constexpr double largest_batch = 1024;
    refuse_unknown_keys(node, "[search]", {"minimize", "maximize", "batch"});
    const toml::table& table = *node.as_table();
    for (const auto& [key, goals] : entries_of(table, "[search]")) {
      if (key == "batch") continue;
      for (const toml::node* goal : elements_of(*goals)) {
        sweep_.goals.push_back({formula(*goal, true), key == "maximize"});
        if ((dependencies_of(sweep_.goals.back().formula, sweep_.dependencies()) >> sweep_.rank)
                .any())
          throw InputError(
              "{}: this goal reads what [optimize] chooses; make that an axis, or use a metric",
              place_of(*goal));
      }
    }
    if (table.contains("batch"))
      sweep_.batch = static_cast<Index>(required_value(
          table, {.name = "batch", .kind = Kind::integer, .minimum = 1, .maximum = largest_batch}));
  }

  Sweep& sweep_;
  const VariableBinder& binder_;
  std::vector<std::size_t> read_;
};

}  // namespace

void read_rules(const toml::table& file, const Sections& sections, const VariableBinder& binder,
                Sweep& sweep) {
  RuleReader(sweep, binder).read(file, sections);
}

}  // namespace isopleth
