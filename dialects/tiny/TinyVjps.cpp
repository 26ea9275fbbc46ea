// The vector-Jacobian products of the primitives. Those of a scan and of attention are beside the
// rest of what builds them.

#include "dialects/tiny/GraphBuilder.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tiny;

static Value zeroWhere(GraphBuilder &b, Value condition, Value g) {
  return b.select(condition, b.splatLike(g, 0), g);
}

Value UnaryOp::vjp(GraphBuilder &b, unsigned, Value g) {
  Value x = getInput(), y = getResult();
  switch (getKind()) {
  case UnaryKind::Neg:
    return b.neg(g);
  case UnaryKind::Abs:
    return b.mul(g, b.unary(UnaryKind::Sign, x));
  case UnaryKind::Sign:
  case UnaryKind::Floor:
    return b.splatLike(g, 0);
  case UnaryKind::Relu:
    return zeroWhere(b, b.compare(Predicate::Le, y, 0), g);
  case UnaryKind::Sqrt:
    return b.div(g, b.mul(y, 2));
  case UnaryKind::Rsqrt:
    return b.mul(b.mul(g, -0.5), b.mul(b.mul(y, y), y));
  case UnaryKind::Exp:
    return b.mul(g, y);
  case UnaryKind::Expm1:
    return b.mul(g, b.add(y, 1));
  case UnaryKind::Log:
    return b.div(g, x);
  case UnaryKind::Log1p:
    return b.div(g, b.add(x, 1));
  case UnaryKind::Sin:
    return b.mul(g, b.unary(UnaryKind::Cos, x));
  case UnaryKind::Cos:
    return b.mul(g, b.neg(b.unary(UnaryKind::Sin, x)));
  case UnaryKind::Tanh:
    return b.mul(g, b.sub(1, b.mul(y, y)));
  case UnaryKind::Sigmoid:
    return b.mul(b.mul(g, b.sub(1, y)), y);
  case UnaryKind::Erf:
    return b.mul(g,
                 b.mul(b.unary(UnaryKind::Exp, b.neg(b.mul(x, x))), 2 * std::numbers::inv_sqrtpi));
  }
  llvm_unreachable("unknown unary *this");
}

static Value powerVjp(GraphBuilder &b, BinaryOp op, unsigned operand, Value g) {
  Value base = op.getLhs(), exponent = op.getRhs();
  if (operand == 0) {
    Value slope = b.mul(exponent, b.binary(BinaryKind::Pow, base, b.add(exponent, -1)));
    return zeroWhere(b, b.compare(Predicate::Eq, exponent, 0), b.mul(g, slope));
  }
  Value isFlat = b.binary(BinaryKind::Min, b.compare(Predicate::Eq, base, 0),
                          b.compare(Predicate::Ge, exponent, 0));
  return b.mul(g, zeroWhere(b, isFlat, b.mul(op, b.unary(UnaryKind::Log, base))));
}

Value BinaryOp::vjp(GraphBuilder &b, unsigned operand, Value g) {
  Value own = getOperand(operand), other = getOperand(1 - operand);
  switch (getKind()) {
  case BinaryKind::Add:
    return g;
  case BinaryKind::Sub:
    return operand == 0 ? g : b.neg(g);
  case BinaryKind::Mul:
    return b.mul(g, other);
  case BinaryKind::Div:
    return operand == 0 ? b.div(g, other) : b.mul(b.neg(g), b.div(*this, own));
  case BinaryKind::Pow:
    return powerVjp(b, *this, operand, g);
  case BinaryKind::Xor:
    return {};
  case BinaryKind::Max:
  case BinaryKind::Min: {
    const Predicate loses = getKind() == BinaryKind::Max ? Predicate::Lt : Predicate::Gt;
    return zeroWhere(b, b.compare(loses, own, other),
                     b.select(b.compare(Predicate::Eq, own, other), b.mul(g, 0.5), g));
  }
  }
  llvm_unreachable("unknown binary *this");
}

/// Whether each element is the first largest of those that `op` reduces.
static Value isFirstMax(GraphBuilder &b, ReduceOp op) {
  Value x = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(x), axes = op.getAxes();
  const int64_t count = llvm::product_of(pickAxes(shape, axes));
  Type place = b.getIntegerType(count <= UINT8_MAX ? 8 : count <= INT32_MAX ? 32 : 64);
  // In the forward pass, so that only these small numbers live on, and not the input.
  GraphBuilder forward(op);
  forward.setInsertionPointAfter(op);
  Value winner = forward.reduce(ReduceKind::ArgMax, x, axes, place);
  Value places = b.placesAlong(shape, axes, place);
  return b.compare(Predicate::Eq, places, b.unreduce(winner, shape, axes));
}

/// For a reduction or a scatter of `x` into `y`. `combine` is that op with any kind, and `spread`
/// takes an element of `y` back to all that went into it.
static Value combinationVjp(GraphBuilder &b, ReduceKind kind, Value x, Value y, Value g,
                            function_ref<Value(ReduceKind, Value)> combine,
                            function_ref<Value(Value)> spread) {
  auto countOf = [&](Value mask) {
    return combine(ReduceKind::Sum, b.convert(mask, b.getF32Type()));
  };
  if (kind == ReduceKind::Sum)
    return spread(g);
  if (kind != ReduceKind::Prod) {
    Value wins = b.compare(Predicate::Eq, x, spread(y));
    return b.mul(spread(b.div(g, countOf(wins))), b.convert(wins, b.getF32Type()));
  }
  // The product of the other factors, which is zero if one of them is.
  Value isZero = b.compare(Predicate::Eq, x, 0), factors = b.select(isZero, b.splatLike(x, 1), x);
  Value others = b.div(spread(b.mul(g, combine(kind, factors))), factors);
  Value ownZeros = b.convert(isZero, b.getF32Type());
  return zeroWhere(b, b.compare(Predicate::Gt, spread(countOf(isZero)), ownZeros), others);
}

Value ReduceOp::vjp(GraphBuilder &b, unsigned, Value g) {
  auto spread = [&](Value reduced) { return b.unreduce(reduced, shapeOf(getInput()), getAxes()); };
  if (getKind() == ReduceKind::FirstMax)
    return b.select(isFirstMax(b, *this), spread(g), 0);
  auto combine = [&](ReduceKind kind, Value x) { return b.reduce(kind, x, getAxes()); };
  return combinationVjp(b, getKind(), getInput(), *this, g, combine, spread);
}

Value ScatterOp::vjp(GraphBuilder &b, unsigned, Value g) {
  auto spread = [&](Value combined) { return b.gather(combined, getIndex(), getAxis()); };
  auto combine = [&](ReduceKind kind, Value x) {
    return b.scatter(kind, x, getIndex(), getAxis(), getType().getDimSize(getAxis()));
  };
  return combinationVjp(b, getKind(), getInput(), *this, g, combine, spread);
}

Value BroadcastOp::vjp(GraphBuilder &b, unsigned, Value g) {
  Shape kept(getAxes());
  llvm::sort(kept);
  auto order = llvm::map_to_vector(
      getAxes(), [&](int64_t axis) -> int64_t { return llvm::find(kept, axis) - kept.begin(); });
  return b.permute(b.sum(g, otherAxes(rankOf(g), kept)), order);
}

Value ContractOp::vjp(GraphBuilder &b, unsigned operand, Value g) {
  SmallVector<Value> factors(getOperands());
  SmallVector<AffineMap> maps = {getMap(0), getMap(1), getMap(2)};
  factors[operand] = g;
  std::swap(maps[operand], maps[2]);
  Value gradient =
      b.contract(factors[0], factors[1], getExtents(), maps, shapeOf(getOperand(operand)));
  gradient.getDefiningOp()->setDiscardableAttrs((*this)->getDiscardableAttrDictionary());
  return gradient;
}

static Attribute transpose(Attribute attribute) {
  auto matrix = cast<DenseElementsAttr>(attribute);
  const int64_t rows = matrix.getType().getDimSize(0), columns = matrix.getType().getDimSize(1);
  SmallVector<double> entries;
  for (int64_t i = 0; i < rows * columns; ++i)
    entries.push_back(matrix.getValues<double>()[i % rows * columns + i / rows]);
  return DenseElementsAttr::get(matrix.getType().clone({columns, rows}), ArrayRef(entries));
}

Value TransformOp::vjp(GraphBuilder &b, unsigned, Value g) {
  TransformOp gradient = b.transform(g, llvm::map_to_vector(getMatrices(), transpose));
  gradient.setFlush(getFlushGradient());
  gradient.setFlushGradient(getFlush());
  return gradient;
}

Value SoftmaxOp::vjp(GraphBuilder &b, unsigned, Value g) {
  auto total = [&](Value x) { return b.unreduce(b.sum(x, getAxis()), shapeOf(x), getAxis()); };
  if (getLog())
    return b.sub(g, b.mul(b.unary(UnaryKind::Exp, *this), total(g)));
  return b.mul(*this, b.sub(g, total(b.mul(g, *this))));
}

static Value normalizeVjp(GraphBuilder &b, NormalizeOp op, Value result, Value g) {
  Value x = op.getInput(), y = op.getResult();
  ArrayRef<int64_t> axes = op.getAxes();
  auto spread = [&](Value reduced) { return b.unreduce(reduced, shapeOf(x), axes); };
  auto pooled = [&](Value own) { return op.getSync() ? b.meanOverRanks(own) : own; };
  if (result == op.getMean())
    return spread(b.div(pooled(g), b.count(x, axes)));
  if (result == op.getVariance())
    return b.mul(b.sub(x, spread(op.getMean())),
                 spread(b.div(b.mul(pooled(g), 2), b.count(x, axes))));
  Value scale = b.unary(UnaryKind::Rsqrt, b.add(op.getVariance(), op.getEps().convertToDouble()));
  Value shift = b.mean(g, axes), slope = b.mean(b.mul(g, y), axes);
  Value centred = b.sub(g, spread(pooled(shift)));
  return b.mul(b.sub(centred, b.mul(y, spread(pooled(slope)))), spread(scale));
}

FailureOr<SmallVector<Value>> NormalizeOp::vjps(GraphBuilder &b, ArrayRef<Value> gradients,
                                                ArrayRef<bool>) {
  Value sum;
  for (auto [result, g] : llvm::zip(getResults(), gradients))
    if (Value part = g ? normalizeVjp(b, *this, result, g) : Value())
      sum = sum ? b.add(sum, part) : part;
  return SmallVector{sum};
}

Value SelectOp::vjp(GraphBuilder &b, unsigned operand, Value g) {
  return operand == 1 ? b.select(getCondition(), g, 0) : zeroWhere(b, getCondition(), g);
}

Value StraightThroughOp::vjp(GraphBuilder &, unsigned operand, Value g) {
  return operand == 1 ? g : Value();
}

Value AllReduceOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return AllReduceOp::create(b, g, FlatSymbolRefAttr());
}

Value ReshapeOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return b.reshape(g, shapeOf(getInput()));
}

Value SliceOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return b.pad(g, getAxis(), getStart(), getStep(), shapeOf(getInput())[getAxis()]);
}

Value PadOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return b.slice(g, getAxis(), getStart(), getStep(), shapeOf(getInput())[getAxis()]);
}

Value ConcatOp::vjp(GraphBuilder &b, unsigned operand, Value g) {
  int64_t start = 0;
  for (Value earlier : getInputs().take_front(operand))
    start += shapeOf(earlier)[getAxis()];
  return b.slice(g, getAxis(), start, 1, shapeOf(getOperand(operand))[getAxis()]);
}

Value GatherOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return b.scatter(ReduceKind::Sum, g, getIndex(), getAxis(), shapeOf(getInput())[getAxis()]);
}

template <typename Op>
static GraphBuilder::Window windowOf(Op op) {
  return {op.getAxis(), op.getStart(), op.getStride(), op.getDilation()};
}

Value UnfoldOp::vjp(GraphBuilder &b, unsigned, Value g) {
  return b.fold(g, windowOf(*this), shapeOf(getInput())[getAxis()]);
}

Value FoldOp::vjp(GraphBuilder &b, unsigned, Value g) {
  ArrayRef<int64_t> shape = shapeOf(getInput());
  return b.unfold(g, windowOf(*this), shape[getAxis()], shape.back());
}
