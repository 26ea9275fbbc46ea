#include "tools/tinyc-run/data/Dataset.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/support/Text.h"

#include <algorithm>

namespace tinyc::run {

int64_t Column::rows() const {
  int64_t count = 0;
  for (const Part &part : parts)
    count += rowsOf(part);
  return count;
}

std::string Column::origin() const {
  return join(parts, " + ", [](const Part &part) {
    const auto *array = std::get_if<Array>(&part);
    return array ? array->origin : std::get<Images>(part)->root();
  });
}

bool Column::isStreamed() const {
  return std::ranges::any_of(parts,
                             [](const Part &part) { return std::holds_alternative<Images>(part); });
}

Bytes Column::joined() const {
  if (parts.size() == 1 && isUsableInPlace(std::get<Array>(parts.front()), input))
    return std::get<Array>(parts.front()).bytes;
  return makeBytes(rows() * input.rowBytes(), [&](char *destination) {
    for (const Part &part : parts) {
      const auto &array = std::get<Array>(part);
      convertRows(array, 0, array.rows(), input, destination);
      destination += array.rows() * input.rowBytes();
    }
  });
}

int64_t rowsOf(const Part &part) {
  const auto *array = std::get_if<Array>(&part);
  return array ? array->rows() : std::get<Images>(part)->rows();
}

} // namespace tinyc::run
