#pragma once

namespace isopleth {

/// The cores that this process may use, which a batch system may have narrowed.
int usable_cores();

}  // namespace isopleth
