#include "tools/tinyc-run/tables/Fills.h"

#include "tools/tinyc-run/data/Convert.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

FillFinder::FillFinder(const Input &input, ColumnRules &rules)
    : input(input), rules(rules), tallies(rules.size()),
      wide(input.as(input.type == Scalar::F32 ? Scalar::F64 : Scalar::I64)),
      reals(input.elements()), integers(input.elements()) {}

void FillFinder::add(const Cells &cells, int64_t row) {
  bool isReal = wide.type == Scalar::F64;
  convertRows(cells.array(), row, 1, wide,
              isReal ? reinterpret_cast<char *>(reals.data())
                     : reinterpret_cast<char *>(integers.data()));
  for (size_t i = 0, element = 0; i < rules.size(); element += rules[i++].width(input)) {
    if (cells.isGap(row, i))
      continue;
    Tally &tally = tallies[i];
    if (!isReal) {
      ++tally.counts[integers[element]];
    } else if (auto first = reals.begin() + element; rules[i].isOneHot(input)) {
      ++tally.counts[std::find(first, reals.end(), 1) - first];
    } else if (std::isfinite(*first)) {
      tally.sum += *first;
      ++tally.terms;
    }
  }
}

void FillFinder::finish() {
  // Of values that are equally common, the lowest.
  auto isRarer = [](const auto &one, const auto &other) {
    return std::pair(one.second, other.first) < std::pair(other.second, one.first);
  };
  for (size_t i = 0; i < rules.size(); ++i) {
    const Tally &tally = tallies[i];
    if (tally.terms > 0)
      rules[i].fill = tally.sum / static_cast<double>(tally.terms);
    else if (!tally.counts.empty())
      rules[i].fill = std::ranges::max_element(tally.counts, isRarer)->first;
  }
}

} // namespace tinyc::run
