#include "tools/tinyc-run/tables/Gaps.h"

#include <algorithm>

namespace tinyc::run {
namespace {

constexpr auto marksEverywhere =
    std::to_array<std::string_view>({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"});
constexpr auto marksAmongNumbers = std::to_array<std::string_view>({"none", "-", "--", "."});

template <typename Marks>
bool isAmong(std::string_view cell, const Marks &marks) {
  return std::ranges::find(marks, cell) != marks.end();
}

} // namespace

bool isUsualGap(std::string_view cell) {
  std::string lower = lowerCase(cell);
  return isAmong(lower, marksEverywhere) || isAmong(lower, marksAmongNumbers);
}

bool isGapAmongNumbers(std::string_view cell, const TableSettings &settings) {
  return settings.missingMarks ? isGapAmongWords(cell, settings) : isUsualGap(cell);
}

bool isGapAmongWords(std::string_view cell, const TableSettings &settings) {
  return settings.missingMarks ? cell.empty() || isAmong(cell, *settings.missingMarks)
                               : isAmong(lowerCase(cell), marksEverywhere);
}

} // namespace tinyc::run
