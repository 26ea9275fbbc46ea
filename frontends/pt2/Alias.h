// PyTorch's tensors share memory and change in place, and the DSL's do neither. So a view is kept
// as a lens on its base: a write goes back through the lenses, and other views are then read again.

#pragma once

#include "frontends/pt2/Program.h"

#include "llvm/ADT/SmallBitVector.h"

namespace tinyc::pt2 {

struct Lens {
  std::function<Tensor(Tensor base)> get;
  /// Gives `base` with `part` in the place that `get` reads.
  std::function<Tensor(Tensor base, Tensor part)> put;
};

Lens reshaping(const Shape &shape);
Lens permuting(const Shape &order);
/// The slice then takes the shape `result`.
Lens slicing(SliceOptions range, const Shape &result);
/// For any function that only picks elements. A write through it is a scatter.
Lens picking(const std::function<Tensor(Tensor)> &pick);

/// The DSL has only plain tensors. Complex numbers are pairs along one more axis, and a list whose
/// length depends on the data is padded to the longest that it can be: one of places with -1,
/// and any other with zeros.
enum class Form : uint8_t { Plain, Complex, Places, List };

/// A tensor's declared shape and type, and where PyTorch would have it in memory.
struct Layout {
  Shape shape, strides;
  int64_t offset = 0;
  ScalarType type = ScalarType::Float;
  Form form = Form::Plain;

  bool isEmpty() const { return llvm::is_contained(shape, 0); }
  /// Whether PyTorch can give this for `other` without a copy.
  bool canView(const Layout &other) const;
};

class Alias {
public:
  /// `value` is undefined for a tensor without elements, and for one that is not available.
  Alias(Layout layout, Tensor value) : layout(std::move(layout)), value(value) {}
  Alias(Layout layout, Alias &base, Lens lens);
  Alias(const Alias &) = delete;
  Alias &operator=(const Alias &) = delete;

  Tensor read();
  void write(Tensor next);
  Alias &root() { return *owner; }
  bool hasChanged() const { return owner->version > 0; }

  const Layout layout;

  // These are kept in the root.
  /// Which of the nodes that could not be imported it depends on.
  llvm::SmallBitVector faults;
  /// Whether it follows from nothing that a step can change.
  bool isConstant = true;
  /// For a parameter or a buffer, its name in the model.
  std::string state;

private:
  Alias *owner = this, *base = nullptr;
  Lens lens;
  Tensor value;
  /// In the root, its number of writes. In a view, that number when `value` was read.
  int64_t version = 0, depth = 0;
};

} // namespace tinyc::pt2
