// Where only a slice of a result is read, as a classifier reads one token of its last layer, the op
// computes only that slice, from slices of its operands:
//
//     slice(relu(x · w))  →  relu(slice(x) · w)
//
// This runs before autodiff, so the backward pass shrinks with it.

#include "compiler/graph/Narrowing.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

struct Slice {
  int64_t axis, start, step, size;

  bool operator==(const Slice &) const = default;
  Value of(GraphBuilder &b, Value x) const { return of(b, x, axis); }
  Value of(GraphBuilder &b, Value x, int64_t along) const {
    return b.slice(x, along, start, step, size);
  }
};

/// The one slice that all the readers of `op` take, if it leaves out half or more.
std::optional<Slice> sliceReadOf(Operation *op) {
  std::optional<Slice> common;
  for (OpOperand &use : op->getUses()) {
    auto reader = dyn_cast<SliceOp>(use.getOwner());
    if (!reader || use.get() != op->getResult(0) || reader.getStep() < 1 ||
        2 * sizeOf(reader) > sizeOf(use.get()))
      return std::nullopt;
    // A gradient's variable must stay apart from its equals.
    if (llvm::any_of(reader->getUsers(), llvm::IsaPred<GradOp>))
      return std::nullopt;
    const int64_t axis = reader.getAxis(), size = shapeOf(reader)[axis];
    const Slice own{axis, reader.getStart(), size == 1 ? 1 : reader.getStep(), size};
    if (common && own != *common)
      return std::nullopt;
    common = own;
  }
  return common;
}

/// The slice of the shape `to` that has the same elements, in row-major order, as `slice` of
/// `from`.
std::optional<Slice> reshaped(Slice slice, ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  if (slice.step > 1 && slice.size * slice.step != from[slice.axis])
    return std::nullopt;
  // Of every `period` elements, the slice keeps `run`, from `offset` on.
  const int64_t entry = productOf(from.drop_front(slice.axis + 1)), offset = slice.start * entry;
  const int64_t period = entry * (slice.step > 1 ? slice.step : from[slice.axis]);
  const int64_t run = entry * (slice.step > 1 ? 1 : slice.size);
  for (const int64_t axis : llvm::seq(std::ssize(to))) {
    const int64_t stride = productOf(to.drop_front(axis + 1)), span = stride * to[axis];
    if (std::gcd(std::gcd(offset, run), period) % stride != 0)
      continue;
    if (period == span)
      return Slice{axis, offset / stride, 1, run / stride};
    if (run == stride && span % period == 0)
      return Slice{axis, offset / stride, period / stride, span / period};
  }
  return std::nullopt;
}

/// Null if the slice of `op`'s result cannot be had from slices of its operands.
Value narrow(Operation *op, Slice slice) {
  GraphBuilder b(op);
  Shape shape(shapeOf(op->getResult(0)));
  shape[slice.axis] = slice.size;
  if (isa<BatchAxisOp, WholeBatchesOp>(op))
    return slice.of(b, op->getOperand(0));
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    const std::optional<Slice> inner =
        reshaped(slice, shapeOf(reshape), shapeOf(reshape.getInput()));
    return inner ? b.reshape(inner->of(b, reshape.getInput()), shape) : Value();
  }
  if (auto random = dyn_cast<RandomOp>(op)) {
    // Each element keeps its counter, and so its number.
    Value counters = random.getOffset();
    if (rankOf(counters) == 0)
      counters = b.add(
          b.placesAlong(shapeOf(random), otherAxes(rankOf(random), {}), b.getI64Type()), counters);
    return copyOnParts(b, op, slice.of(b, counters), shape);
  }
  const std::optional<OperandAxes> axes = operandAxesOf(op, slice.axis);
  if (!axes)
    return {};
  SmallVector<Value> parts;
  for (auto [operand, axis] : llvm::zip(op->getOperands(), *axes))
    parts.push_back(axis ? slice.of(b, operand, *axis) : operand);
  return copyOnParts(b, op, parts, shape);
}

} // namespace

LogicalResult hoistSlices(FunctionOp function, const Settings &) {
  eraseUnusedOps(function);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*function.getBody())))
    if (const std::optional<Slice> slice = sliceReadOf(&op))
      if (Value narrowed = narrow(&op, *slice)) {
        for (Operation *reader : llvm::to_vector(op.getUsers()))
          replace(reader, narrowed);
        op.erase();
      }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
