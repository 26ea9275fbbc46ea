#pragma once

#include "tools/tinyc-run/support/Bytes.h"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tinyc::run {

/// The element types that data files have. A model's inputs use five of them.
enum class Scalar : uint8_t { Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64 };

std::string_view nameOf(Scalar type);
int64_t sizeOf(Scalar type);
/// The inverse of `nameOf`.
std::optional<Scalar> parseScalar(std::string_view name);

using Shape = std::vector<int64_t>;

int64_t elementsOf(std::span<const int64_t> shape);
Shape withoutUnitAxes(std::span<const int64_t> shape);

/// A model's input, with the shape of one row.
struct Input {
  std::string name;
  Scalar type = Scalar::F32;
  Shape shape;
  /// Whether the command at hand reads it.
  bool needed = true;
  /// If the model takes it as labels, the number of classes; otherwise 0.
  int64_t classes = 0;
  /// Whether prediction reads it, unlike labels and the targets of a regression.
  bool isFeature = true;

  Input as(Scalar other) const { return {name, other, shape, needed, classes, isFeature}; }
  int64_t elements() const { return elementsOf(shape); }
  int64_t rowBytes() const { return elements() * sizeOf(type); }
};

/// Why something that only features may undergo cannot be done, if no input is one.
constexpr std::string_view featuresAreUnknown =
    "the model needs \"outputs\", which tell its features from its targets";

/// What standardises an input: each element becomes `(value - mean) / deviation`.
struct Scaling {
  std::vector<double> means, deviations;
};

/// A tensor as a file stores it. Its first axis counts rows.
struct Array {
  /// The file, and the tensor in it, as messages name them.
  std::string origin;
  Scalar type = Scalar::F32;
  Shape shape;
  /// In bytes.
  Shape strides;
  bool bigEndian = false;
  Bytes bytes;
  /// For a table, the line on which each row starts.
  std::shared_ptr<const std::vector<int64_t>> lines = nullptr;

  enum class Order : uint8_t { RowMajor, ColumnMajor };

  /// Fails unless `bytes` has just the size that the shape and the type call for.
  static Array dense(std::string origin, Scalar type, Shape shape, Bytes bytes,
                     Order order = Order::RowMajor);

  int64_t rows() const { return shape.front(); }
  /// For messages: the file, and the row or its line.
  std::string place(int64_t row) const;
  std::span<const int64_t> rowShape() const { return std::span(shape).subspan(1); }
  /// Whether the axes from `firstAxis` on are row-major, without gaps.
  bool isDenseFrom(size_t firstAxis) const;
};

} // namespace tinyc::run
