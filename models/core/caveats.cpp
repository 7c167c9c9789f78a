#include "models/core/caveats.hpp"

#include "models/core/text.hpp"

namespace isopleth {
namespace {

void add_unseen(Explanation& found, const FeatureSpec& spec, const Coverage& runs,
                const Features& plan) {
  // A plan must lie this far outside the runs to be worth a sentence.
  constexpr double size_margin = 1.5;
  constexpr double share_margin = 0.15;
  const auto phrase = [](const FeatureSpec::Feature& feature, const std::string& value) {
    return fmt::format(fmt::runtime(feature.phrase), value);
  };
  for (std::size_t i = 0; i < runs.kinds.size(); ++i) {
    found.caveat_if(!runs.kinds[i].contains(plan.kinds[i]), spec.kinds[i].name,
                    "No run behind the profile had {}.", phrase(spec.kinds[i], plan.kinds[i]));
  }
  for (std::size_t i = 0; i < runs.sizes.size(); ++i) {
    const auto [least, most] = runs.sizes[i];
    const bool is_above = plan.sizes[i] > most * size_margin;
    found.caveat_if(is_above || plan.sizes[i] < least / size_margin, spec.sizes[i].name,
                    "The plan has {}, and the runs behind the profile had at {} {}.",
                    phrase(spec.sizes[i], readable_number(plan.sizes[i])),
                    is_above ? "most" : "least", readable_number(is_above ? most : least));
  }
  for (std::size_t i = 0; i < runs.largest_shares.size(); ++i) {
    found.caveat_if(plan.shares[i] > runs.largest_shares[i] + share_margin, spec.shares[i].name,
                    "The plan spends {:.0f}% of its time on {}, and the runs behind the profile at "
                    "most {:.0f}%.",
                    100 * plan.shares[i], spec.shares[i].phrase, 100 * runs.largest_shares[i]);
  }
}

}  // namespace

std::vector<Caveat> find_caveats(const Model& model, const Evaluator& evaluator, const Point& point,
                                 const Outcome& outcome) {
  Explanation found = model.explain(point);
  const EvidenceAt evidence = model.evidence_at(point);
  if (outcome.feasible && evidence.own != nullptr)
    add_unseen(found, model.spec().features, evidence.coverage(),
               evaluator.features(point, outcome));
  return found.caveats;
}

std::vector<std::string> sentences_of(const std::vector<Caveat>& caveats) {
  std::vector<std::string> sentences(caveats.size());
  std::ranges::transform(caveats, sentences.begin(), &Caveat::sentence);
  return sentences;
}

}  // namespace isopleth
