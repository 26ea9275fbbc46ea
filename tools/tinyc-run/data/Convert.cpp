#include "tools/tinyc-run/data/Convert.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace tinyc::run {
namespace {

struct BFloat16 {
  uint16_t bits;
};

/// Calls `visit` with a value of the C++ type that holds an input's elements.
template <typename Visitor>
auto visitInputType(Scalar type, Visitor visit) {
  switch (type) {
  case Scalar::Bool:
    return visit(bool{});
  case Scalar::U8:
    return visit(uint8_t{});
  case Scalar::I32:
    return visit(int32_t{});
  case Scalar::I64:
    return visit(int64_t{});
  case Scalar::F64:
    return visit(double{});
  default:
    return visit(float{});
  }
}

/// Likewise for a file's elements. A bool is read as a byte, since it may hold anything.
template <typename Visitor>
void visitStoredType(Scalar type, Visitor visit) {
  switch (type) {
  case Scalar::Bool:
  case Scalar::U8:
    return visit(uint8_t{});
  case Scalar::I8:
    return visit(int8_t{});
  case Scalar::U16:
    return visit(uint16_t{});
  case Scalar::I16:
    return visit(int16_t{});
  case Scalar::U32:
    return visit(uint32_t{});
  case Scalar::I32:
    return visit(int32_t{});
  case Scalar::U64:
    return visit(uint64_t{});
  case Scalar::I64:
    return visit(int64_t{});
  case Scalar::F16:
    return visit(_Float16{});
  case Scalar::BF16:
    return visit(BFloat16{});
  case Scalar::F32:
    return visit(float{});
  case Scalar::F64:
    return visit(double{});
  }
}

template <typename Stored>
auto loadNumber(const char *address, bool bigEndian) {
  auto bytes = loadUnaligned<std::array<char, sizeof(Stored)>>(address);
  if (bigEndian)
    std::ranges::reverse(bytes);
  auto stored = std::bit_cast<Stored>(bytes);
  if constexpr (std::is_same_v<Stored, BFloat16>)
    return std::bit_cast<float>(uint32_t{stored.bits} << 16);
  else if constexpr (std::is_same_v<Stored, _Float16>)
    return static_cast<float>(stored);
  else
    return stored;
}

/// A float may be rounded to f32, but not to infinity. Every other conversion must be exact.
template <typename To, typename From>
bool survives(From value) {
  constexpr bool toFloat = std::is_floating_point_v<To>, fromFloat = std::is_floating_point_v<From>;
  using Limits = std::numeric_limits<To>;
  if constexpr (toFloat && fromFloat)
    return !std::isfinite(value) || std::isfinite(static_cast<To>(value));
  else if constexpr (toFloat)
    return sizeof(From) <= 2 || static_cast<long double>(static_cast<To>(value)) == value;
  else if constexpr (fromFloat)
    return value >= static_cast<From>(Limits::min()) && value < std::ldexp(1.0, Limits::digits) &&
           std::trunc(value) == value;
  else
    return std::cmp_greater_equal(value, +Limits::min()) &&
           std::cmp_less_equal(value, +Limits::max());
}

template <typename To, typename From>
bool store(From value, char *destination) {
  if (!survives<To>(value))
    return false;
  auto converted = static_cast<To>(+value);
  std::memcpy(destination, &converted, sizeof converted);
  return true;
}

/// Where each element of a row lies, from the row's start.
Shape offsetsInRow(const Array &array) {
  Shape offsets = {0};
  for (size_t axis = array.shape.size(); --axis > 0;) {
    size_t inner = offsets.size();
    for (int64_t index = 1; index < array.shape[axis]; ++index)
      for (size_t i = 0; i < inner; ++i)
        offsets.push_back(offsets[i] + index * array.strides[axis]);
  }
  return offsets;
}

[[noreturn]] void failLostValue(const Array &array, int64_t row, const std::string &value,
                                const Input &input) {
  fail(array.place(row), ": the ", nameOf(array.type), " value ", value, " does not convert to ",
       nameOf(input.type), ", the type of input ", quote(input.name));
}

template <typename To, typename Stored>
void convertElements(const Array &array, int64_t firstRow, int64_t count, const Input &input,
                     char *destination) {
  int64_t elements = input.elements();
  bool dense = array.isDenseFrom(1);
  Shape offsets = dense ? Shape() : offsetsInRow(array);
  for (int64_t row = firstRow; row < firstRow + count; ++row) {
    const char *source = array.bytes.data() + row * array.strides.front();
    for (int64_t i = 0; i < elements; ++i, destination += sizeof(To)) {
      const char *element = source + (dense ? i * int64_t{sizeof(Stored)} : offsets[i]);
      auto value = loadNumber<Stored>(element, array.bigEndian);
      if (!store<To>(value, destination))
        failLostValue(array, row, concat(value), input);
    }
  }
}

/// Bools do not count: generated code relies on their being 0 or 1, which takes a look at each.
bool hasSameEncoding(const Array &array, const Input &input) {
  return array.type == input.type && array.type != Scalar::Bool &&
         (!array.bigEndian || sizeOf(array.type) == 1);
}

} // namespace

void checkFit(const Array &array, const Input &input) {
  Shape row = withoutUnitAxes(array.rowShape());
  bool isFlat = row.size() == 1 && row.front() == input.elements();
  if (!isFlat && row != withoutUnitAxes(input.shape))
    fail(array.origin, ": rows of shape ", formatShape(array.rowShape()), " do not fit input ",
         quote(input.name), ", whose rows have shape ", formatShape(input.shape));
}

bool isUsableInPlace(const Array &array, const Input &input) {
  return hasSameEncoding(array, input) && array.isDenseFrom(0) &&
         reinterpret_cast<uintptr_t>(array.bytes.data()) % sizeOf(array.type) == 0;
}

void convertRows(const Array &array, int64_t firstRow, int64_t count, const Input &input,
                 char *destination) {
  if (hasSameEncoding(array, input) && array.isDenseFrom(1)) {
    int64_t size = input.rowBytes();
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(destination + i * size,
                  array.bytes.data() + (firstRow + i) * array.strides.front(), size);
    return;
  }
  visitInputType(input.type, [&]<typename To>(To) {
    visitStoredType(array.type, [&]<typename Stored>(Stored) {
      convertElements<To, Stored>(array, firstRow, count, input, destination);
    });
  });
}

bool storeNumber(double value, Scalar type, char *destination) {
  return visitInputType(type, [&]<typename To>(To) { return store<To>(value, destination); });
}

bool storeNumber(int64_t value, Scalar type, char *destination) {
  return visitInputType(type, [&]<typename To>(To) { return store<To>(value, destination); });
}

} // namespace tinyc::run
