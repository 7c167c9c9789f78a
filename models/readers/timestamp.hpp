// Dates with a time of day: "2023-11-16 18:15:46.68", "2024-05-10T00:00:01+02:00", "16.11.2023
// 18:15:46", "11/16/2023 6:15:46 PM", "16 Nov 2023 18:15:46".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/core/units.hpp"

namespace isopleth {

struct Timestamp {
  /// Since 1970, in UTC where the text has a zone.
  std::int64_t second = 0;
  Seconds fraction = 0;
};

/// Of a date such as 03/04/2024.
enum class DateOrder { day_first, month_first };

/// The order that these dates show. Throws an `InputError` if none does, and it matters to the time
/// between them.
DateOrder order_of(const std::vector<std::string_view>& texts);

/// Reads a date only when it differs from the one before, as it seldom does in a log.
class TimestampReader {
 public:
  explicit TimestampReader(DateOrder order) : order_(order) {}

  Timestamp read(std::string_view text);

 private:
  DateOrder order_;
  std::string date_;
  /// Of that date, if it is one.
  std::optional<std::int64_t> midnight_;
};

inline Timestamp parse_timestamp(std::string_view text, DateOrder order) {
  return TimestampReader(order).read(text);
}

/// Of a date in any order, so long as the year has four digits.
int year_of(std::string_view date);

}  // namespace isopleth
