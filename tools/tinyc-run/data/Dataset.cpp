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

std::pair<const Part *, int64_t> Column::locate(int64_t row) const {
  const Part *part = parts.data();
  for (; row >= rowsOf(*part); ++part)
    row -= rowsOf(*part);
  return {part, row};
}

std::string Column::place(int64_t row) const {
  auto [part, within] = locate(row);
  const auto *array = std::get_if<Array>(part);
  return array ? array->place(within) : std::get<Images>(*part)->pathOf(within);
}

std::optional<std::string> Column::fileOf(int64_t row) const {
  auto [part, within] = locate(row);
  const auto *folder = std::get_if<Images>(part);
  if (!folder)
    return std::nullopt;
  return parts.size() == 1 ? std::string((*folder)->nameOf(within)) : (*folder)->pathOf(within);
}

bool Column::isStreamed() const {
  return std::ranges::any_of(parts,
                             [](const Part &part) { return std::holds_alternative<Images>(part); });
}

std::vector<double> Column::readUnscaled(int64_t row) const {
  auto [part, within] = locate(row);
  std::vector<double> values(input.elements());
  convertRows(std::get<Array>(*part), within, 1, input.as(Scalar::F64),
              reinterpret_cast<char *>(values.data()));
  return values;
}

void Column::read(int64_t row, Random *augmentation, char *destination) const {
  if (scaling) {
    std::vector<double> values = readUnscaled(row);
    for (size_t i = 0; i < values.size(); ++i)
      reinterpret_cast<float *>(destination)[i] =
          static_cast<float>((values[i] - scaling->means[i]) / scaling->deviations[i]);
    return;
  }
  auto [part, within] = locate(row);
  if (const auto *array = std::get_if<Array>(part))
    convertRows(*array, within, 1, input, destination);
  else
    std::get<Images>(*part)->read(within, input, augmentation, destination);
}

void Dataset::select(std::vector<int64_t> sourceRows) {
  rows = std::ssize(sourceRows);
  selection = std::move(sourceRows);
}

std::string Dataset::place(int64_t row) const {
  auto column = std::ranges::find_if(columns, [](auto &other) { return !other.parts.empty(); });
  return column->place(sourceRow(row));
}

const Column *Dataset::pictures() const {
  auto column = std::ranges::find_if(columns, &Column::isStreamed);
  return column == columns.end() ? nullptr : &*column;
}

Bytes Dataset::joined(const Column &column) const {
  const Input &input = column.input;
  if (selection || column.scaling)
    return makeBytes(rows * input.rowBytes(), [&](char *destination) {
      for (int64_t row = 0; row < rows; ++row)
        column.read(sourceRow(row), nullptr, destination + row * input.rowBytes());
    });
  if (column.parts.size() == 1 && isUsableInPlace(std::get<Array>(column.parts.front()), input))
    return std::get<Array>(column.parts.front()).bytes;
  return makeBytes(rows * input.rowBytes(), [&](char *destination) {
    for (const Part &part : column.parts) {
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
