// Tells the axes that users are given, such as their traffic, from those that they choose.
#pragma once

#include "analysis/best.hpp"

namespace isopleth {

/// Of the axes that vary in the scan, as the model declares its parameters; none if the catalogue
/// lacks the model. An axis of cases, or one that formulas read, goes by the parameters that it
/// moves. It is a circumstance if one of those is, but a price that moves with a choice is part of
/// that choice.
std::vector<std::size_t> circumstance_axes(const Scan& scan, const Catalog& catalog);

/// The names of those along which a question makes plans compete, without naming them itself.
std::vector<std::string> circumstances_chosen_among(const Scan& scan, const BestQuestion& question,
                                                    const Catalog& catalog);

}  // namespace isopleth
