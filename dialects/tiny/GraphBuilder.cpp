#include "dialects/tiny/GraphBuilder.h"

using namespace mlir;
using namespace mlir::tiny;

static RankedTensorType resized(Value value, int64_t axis, int64_t size) {
  Shape shape(shapeOf(value));
  shape[axis] = size;
  return tensorType(value).clone(shape);
}

Value GraphBuilder::splat(ArrayRef<int64_t> shape, Type element, double number) {
  auto type = RankedTensorType::get(shape, element);
  return ConstantOp::create(*this, DenseElementsAttr::get(type, elementAttr(element, number)));
}

Value GraphBuilder::splatLike(Value like, double number) {
  return splat(shapeOf(like), elementOf(like), number);
}

Value GraphBuilder::integer(int64_t number) {
  return ConstantOp::create(
      *this, DenseElementsAttr::get(RankedTensorType::get({}, getI64Type()), number));
}

Value GraphBuilder::integers(ArrayRef<int64_t> list) {
  return ConstantOp::create(*this, getI64TensorAttr(list));
}

Value GraphBuilder::iota(ArrayRef<int64_t> shape, int64_t axis, Type element) {
  return IotaOp::create(*this, RankedTensorType::get(shape, element), axis);
}

Value GraphBuilder::placesAlong(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes, Type element) {
  const Shape window = pickAxes(shape, axes);
  return broadcast(reshape(iota(llvm::product_of(window), 0, element), window), shape, axes);
}

Value GraphBuilder::control(ControlValue value) {
  Type element = value == ControlValue::RateScale ? Type(getF32Type()) : Type(getI64Type());
  return ControlOp::create(*this, RankedTensorType::get({}, element), value);
}

Value GraphBuilder::matchShape(Value value, ValueRange others) {
  for (Value other : others)
    if (rankOf(value) == 0 && rankOf(other) != 0)
      return broadcast(value, shapeOf(other), {});
  return value;
}

Value GraphBuilder::unary(UnaryKind kind, Value input) {
  return UnaryOp::create(*this, kind, input);
}

Value GraphBuilder::binary(BinaryKind kind, Value lhs, Value rhs) {
  lhs = matchShape(lhs, rhs);
  return createOrFold<BinaryOp>(kind, lhs, matchShape(rhs, lhs));
}

Value GraphBuilder::compare(Predicate predicate, Value lhs, Value rhs) {
  lhs = matchShape(lhs, rhs);
  return CompareOp::create(*this, tensorType(lhs).clone(getI1Type()), predicate, lhs,
                           matchShape(rhs, lhs));
}

Value GraphBuilder::select(Value condition, Value onTrue, Value onFalse) {
  condition = matchShape(condition, {onTrue, onFalse});
  onTrue = matchShape(onTrue, condition);
  return createOrFold<SelectOp>(onTrue.getType(), condition, onTrue,
                                matchShape(onFalse, condition));
}

Value GraphBuilder::convert(Value input, Type element) {
  return createOrFold<CastOp>(tensorType(input).clone(element), input);
}

Value GraphBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  return createOrFold<ReshapeOp>(tensorType(input).clone(shape), input);
}

Value GraphBuilder::broadcast(Value input, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  return createOrFold<BroadcastOp>(tensorType(input).clone(shape), input, axes);
}

Value GraphBuilder::expand(Value input, ArrayRef<int64_t> shape) {
  auto kept = llvm::filter_to_vector(otherAxes(rankOf(input), {}), [&](int64_t axis) {
    return shapeOf(input)[axis] == shape[axis];
  });
  return broadcast(reshape(input, pickAxes(shape, kept)), shape, kept);
}

Value GraphBuilder::unreduce(Value reduced, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  return broadcast(reduced, shape, otherAxes(std::ssize(shape), axes));
}

Value GraphBuilder::permute(Value input, ArrayRef<int64_t> order) {
  Shape shape, axes(order.size());
  for (auto [to, from] : llvm::enumerate(order)) {
    shape.push_back(shapeOf(input)[from]);
    axes[from] = static_cast<int64_t>(to);
  }
  return broadcast(input, shape, axes);
}

Value GraphBuilder::slice(Value input, int64_t axis, int64_t start, int64_t step, int64_t size) {
  return createOrFold<SliceOp>(resized(input, axis, size), input, axis, start, step);
}

Value GraphBuilder::pad(Value input, int64_t axis, int64_t start, int64_t step, int64_t size,
                        double fill) {
  return createOrFold<PadOp>(resized(input, axis, size), input, axis, start, step, APFloat(fill));
}

Value GraphBuilder::concat(ValueRange inputs, int64_t axis) {
  int64_t size = 0;
  for (Value input : inputs)
    size += shapeOf(input)[axis];
  return createOrFold<ConcatOp>(resized(inputs.front(), axis, size), inputs, axis);
}

Value GraphBuilder::unfold(Value input, Window window, int64_t count, int64_t taps, double fill) {
  Shape shape(shapeOf(input));
  shape[window.axis] = count;
  shape.push_back(taps);
  return UnfoldOp::create(*this, tensorType(input).clone(shape), input, window.axis, window.start,
                          window.stride, window.dilation, APFloat(fill));
}

Value GraphBuilder::fold(Value input, Window window, int64_t size) {
  Shape shape(shapeOf(input).drop_back());
  shape[window.axis] = size;
  return FoldOp::create(*this, tensorType(input).clone(shape), input, window.axis, window.start,
                        window.stride, window.dilation);
}

Value GraphBuilder::gather(Value input, Value index, int64_t axis) {
  return GatherOp::create(*this, tensorType(input).clone(shapeOf(index)), input, index, axis);
}

Value GraphBuilder::take(Value input, Value index, int64_t axis) {
  return gather(input, broadcast(index, resized(input, axis, sizeOf(index)).getShape(), axis),
                axis);
}

Value GraphBuilder::scatter(ReduceKind kind, Value input, Value index, int64_t axis, int64_t size) {
  return ScatterOp::create(*this, resized(input, axis, size), kind, input, index, axis);
}

Value GraphBuilder::put(Value input, Value index, int64_t size, Value base) {
  return PutOp::create(*this, resized(input, 0, size), input, index, base);
}

Value GraphBuilder::reduce(ReduceKind kind, Value input, ArrayRef<int64_t> axes, Type element) {
  if (axes.empty() && kind != ReduceKind::ArgMax)
    return input;
  auto type =
      RankedTensorType::get(dropAxes(shapeOf(input), axes), element ? element : elementOf(input));
  return ReduceOp::create(*this, type, kind, input, axes);
}

Value GraphBuilder::count(Value input, ArrayRef<int64_t> axes) {
  return CountOp::create(*this, RankedTensorType::get({}, getF32Type()), input, axes);
}

Value GraphBuilder::meanOverRanks(Value input, FlatSymbolRefAttr like) {
  Value total = AllReduceOp::create(*this, input, like);
  return div(total, convert(control(ControlValue::Ranks), getF32Type()));
}

Value GraphBuilder::contract(Value lhs, Value rhs, ArrayRef<int64_t> extents,
                             ArrayRef<AffineMap> maps, ArrayRef<int64_t> shape) {
  return ContractOp::create(*this, tensorType(lhs).clone(shape), lhs, rhs, extents,
                            getAffineMapArrayAttr(maps));
}

TransformOp GraphBuilder::transform(Value input, ArrayRef<Attribute> matrices) {
  Shape shape(shapeOf(input).drop_back(matrices.size()));
  for (Attribute matrix : matrices)
    shape.push_back(cast<ElementsAttr>(matrix).getShapedType().getDimSize(0));
  return TransformOp::create(*this, tensorType(input).clone(shape), input, getArrayAttr(matrices));
}
