#include "tools/tinyc-run/data/Array.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <numeric>

namespace tinyc::run {
namespace {

struct ScalarTraits {
  std::string_view name;
  int64_t size;
};

constexpr auto scalarTraits = std::to_array<ScalarTraits>({{"bool", 1},
                                                           {"u8", 1},
                                                           {"i8", 1},
                                                           {"u16", 2},
                                                           {"i16", 2},
                                                           {"u32", 4},
                                                           {"i32", 4},
                                                           {"u64", 8},
                                                           {"i64", 8},
                                                           {"f16", 2},
                                                           {"bf16", 2},
                                                           {"f32", 4},
                                                           {"f64", 8}});

} // namespace

std::string_view nameOf(Scalar type) { return scalarTraits[static_cast<size_t>(type)].name; }

int64_t sizeOf(Scalar type) { return scalarTraits[static_cast<size_t>(type)].size; }

std::optional<Scalar> parseScalar(std::string_view name) {
  const auto *traits = std::ranges::find(scalarTraits, name, &ScalarTraits::name);
  if (traits == scalarTraits.end())
    return std::nullopt;
  return static_cast<Scalar>(traits - scalarTraits.begin());
}

int64_t elementsOf(std::span<const int64_t> shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Shape withoutUnitAxes(std::span<const int64_t> shape) {
  Shape kept(shape.begin(), shape.end());
  std::erase(kept, 1);
  return kept;
}

Array Array::dense(std::string origin, Scalar type, Shape shape, Bytes bytes, Order order) {
  if (shape.empty())
    fail(origin, ": holds a single number, not rows");

  Shape strides(shape.size());
  int64_t size = sizeOf(type);
  for (size_t i = 0; i < shape.size(); ++i) {
    size_t axis = order == Order::ColumnMajor ? i : shape.size() - 1 - i;
    strides[axis] = size;
    if (shape[axis] < 0 || __builtin_mul_overflow(size, shape[axis], &size))
      fail(origin, ": the header is damaged: no array has the shape ", formatShape(shape));
  }
  if (size == 0)
    fail(origin, ": holds no data: its shape is ", formatShape(shape));

  auto stored = static_cast<int64_t>(bytes.size());
  if (stored != size) {
    std::string problem = stored > size ? "there is more data than the header declares"
                          : order == Order::ColumnMajor
                              ? "the data is truncated"
                              : concat("row ", stored / strides.front(), ": the data is truncated");
    fail(origin, ": ", problem, ": ", nameOf(type), " ", formatShape(shape), " takes ", size,
         " bytes, and there are ", stored);
  }
  return {std::move(origin), type, std::move(shape), std::move(strides), false, std::move(bytes)};
}

std::string Array::place(int64_t row) const {
  return lines ? concat(origin, ": line ", (*lines)[row]) : concat(origin, ": row ", row);
}

bool Array::isDenseFrom(size_t firstAxis) const {
  int64_t expected = sizeOf(type);
  for (size_t axis = shape.size(); axis-- > firstAxis; expected *= shape[axis])
    if (shape[axis] != 1 && strides[axis] != expected)
      return false;
  return true;
}

} // namespace tinyc::run
