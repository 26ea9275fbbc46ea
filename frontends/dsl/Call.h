// What every function of the DSL begins with.

#pragma once

#include "frontends/dsl/Trace.h"

namespace tinyc::dsl {

/// One call of a DSL function: it checks the arguments, and gives ops and errors the caller's
/// place. Calls made inside it count as part of it, so one op can be written with others.
class Call {
public:
  /// `name` is the op's, or that of the layer if it has one.
  Call(StringRef name, const Place &place);
  Call(StringRef name, const Operand &first);
  ~Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  tiny::GraphBuilder *operator->() const { return &trace.builder; }
  tiny::GraphBuilder &builder() const { return trace.builder; }
  const Place &place() const { return trace.frames().back().place; }
  mlir::Type element(DType dtype) const { return toElementType(builder().getContext(), dtype); }

  template <typename... Parts>
  void require(bool condition, const Parts &...message) const {
    if (!condition)
      trace.fail(compose(message...));
  }
  void requireWithin(StringRef attribute, int64_t number, int64_t least,
                     int64_t most = maxElements) const;
  void requireProbability(StringRef attribute, double number) const;
  /// Refuses a shape that is empty or over the limits.
  void requireValid(const Shape &shape) const;

  /// `dim` counted from the front. A scalar is taken to have one axis, as in PyTorch.
  int64_t axis(int64_t dim, Tensor of, StringRef attribute = "dim") const;
  /// The same for a list, in which no axis may occur twice.
  Shape axes(const Ints &dims, Tensor of, StringRef attribute = "dim") const;

  /// A number becomes a scalar.
  Tensor tensor(const Operand &operand) const;
  Value value(const Operand &operand) const { return Trace::unwrap(tensor(operand)); }
  /// Refuses any type but `F32`.
  Tensor floats(const Operand &operand, StringRef what = "the operand") const;
  /// Takes any type of integer, and gives `I64`.
  Tensor indices(const Operand &operand, StringRef what) const;
  /// Passes `index` through, and fails the run unless it is in [0, `size`) or `exempt`.
  Tensor checked(Tensor index, int64_t size, StringRef what, Tensor exempt = {}) const;
  /// Passes `x` through, and fails the run, naming the `range` of valid values, unless all is
  /// `valid`.
  Tensor checked(Tensor x, Tensor valid, StringRef what, StringRef range) const;

  /// `operand` converted to `dtype` and then broadcast to `shape`, which it must fit.
  Value stretch(const Operand &operand, const Shape &shape, DType dtype) const;

  Tensor wrap(Value value) const { return trace.wrap(value); }
  /// What the call returns.
  Tensor result(Value value) const;
  Tensor result(Tensor tensor) const { return result(Trace::unwrap(tensor)); }

  Trace &trace;

private:
  bool hasFrame = false;
};

/// A number is a scalar of type `Bool`, `I64` or `F32`.
DType dtypeOf(const Operand &operand);
Shape shapeOf(const Operand &operand);

/// The type that PyTorch promotes the two to.
DType commonType(const Operand &a, const Operand &b);
/// The shape that the two broadcast to, if they do.
std::optional<Shape> commonShape(const Shape &a, const Shape &b);

/// The least and the greatest value of any type but `F32`.
std::pair<int64_t, int64_t> rangeOf(DType dtype);

/// Every axis of `x`, ascending.
Shape allAxes(Tensor x);

} // namespace tinyc::dsl
