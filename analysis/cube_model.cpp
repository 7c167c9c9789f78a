#include "analysis/cube_model.hpp"

#include "models/core/text.hpp"

namespace isopleth {

ModelSpec spec_of(const Provenance& made, const Catalog& catalog) {
  if (!made.eval_arguments.contains("") || !index_named(catalog.entries(), made.model)) return {};
  return catalog.find(made.model).make({})->spec();
}

}  // namespace isopleth
