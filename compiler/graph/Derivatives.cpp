#include "compiler/graph/Derivatives.h"

#include <numbers>

using namespace mlir::tiny;

namespace tinyc::compiler {

static Value zeroWhere(GraphBuilder &b, Value condition, Value g) {
  return b.select(condition, b.splatLike(g, 0), g);
}

static Value pullBack(GraphBuilder &b, UnaryOp op, Value g) {
  Value x = op.getInput(), y = op.getResult();
  switch (op.getKind()) {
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
  llvm_unreachable("unknown unary op");
}

static Value pullBackPower(GraphBuilder &b, BinaryOp op, unsigned operand, Value g) {
  Value base = op.getLhs(), exponent = op.getRhs();
  if (operand == 0) {
    Value slope = b.mul(exponent, b.binary(BinaryKind::Pow, base, b.add(exponent, -1)));
    return zeroWhere(b, b.compare(Predicate::Eq, exponent, 0), b.mul(g, slope));
  }
  Value isFlat = b.binary(BinaryKind::Min, b.compare(Predicate::Eq, base, 0),
                          b.compare(Predicate::Ge, exponent, 0));
  return b.mul(g, zeroWhere(b, isFlat, b.mul(op, b.unary(UnaryKind::Log, base))));
}

static Value pullBack(GraphBuilder &b, BinaryOp op, unsigned operand, Value g) {
  Value own = op->getOperand(operand), other = op->getOperand(1 - operand);
  switch (op.getKind()) {
  case BinaryKind::Add:
    return g;
  case BinaryKind::Sub:
    return operand == 0 ? g : b.neg(g);
  case BinaryKind::Mul:
    return b.mul(g, other);
  case BinaryKind::Div:
    return operand == 0 ? b.div(g, other) : b.mul(b.neg(g), b.div(op, own));
  case BinaryKind::Pow:
    return pullBackPower(b, op, operand, g);
  case BinaryKind::Max:
  case BinaryKind::Min: {
    const Predicate loses = op.getKind() == BinaryKind::Max ? Predicate::Lt : Predicate::Gt;
    return zeroWhere(b, b.compare(loses, own, other),
                     b.select(b.compare(Predicate::Eq, own, other), b.mul(g, 0.5), g));
  }
  }
  llvm_unreachable("unknown binary op");
}

/// Whether each element is the first largest of those that `op` reduces.
static Value isFirstMax(GraphBuilder &b, ReduceOp op) {
  Value x = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(x), axes = op.getAxes();
  const int64_t count = productOf(pickAxes(shape, axes));
  Type place = b.getIntegerType(count <= UINT8_MAX ? 8 : count <= INT32_MAX ? 32 : 64);
  // In the forward pass, so that only these small numbers live on, and not the input.
  GraphBuilder forward(op);
  forward.setInsertionPointAfter(op);
  Value winner = forward.reduce(ReduceKind::ArgMax, x, axes, place);
  Value places = b.placesAlong(shape, axes, place);
  return b.compare(Predicate::Eq, places, b.unreduce(winner, shape, axes));
}

static Value pullBack(GraphBuilder &b, ReduceOp op, Value g) {
  Value x = op.getInput();
  auto spread = [&](Value reduced) { return b.unreduce(reduced, shapeOf(x), op.getAxes()); };
  if (op.getKind() == ReduceKind::Sum)
    return spread(g);
  if (op.getKind() == ReduceKind::FirstMax)
    return b.select(isFirstMax(b, op), spread(g), 0);
  Value wins = b.convert(b.compare(Predicate::Eq, x, spread(op)), b.getF32Type());
  return b.mul(spread(b.div(g, b.sum(wins, op.getAxes()))), wins);
}

static Value pullBack(GraphBuilder &b, BroadcastOp op, Value g) {
  Shape kept(op.getAxes());
  llvm::sort(kept);
  auto order = llvm::map_to_vector(
      op.getAxes(), [&](int64_t axis) -> int64_t { return llvm::find(kept, axis) - kept.begin(); });
  return b.permute(b.sum(g, otherAxes(rankOf(g), kept)), order);
}

static Value pullBack(GraphBuilder &b, ContractOp op, unsigned operand, Value g) {
  SmallVector<Value> factors(op->getOperands());
  SmallVector<AffineMap> maps = {op.getMap(0), op.getMap(1), op.getMap(2)};
  factors[operand] = g;
  std::swap(maps[operand], maps[2]);
  Value gradient =
      b.contract(factors[0], factors[1], op.getExtents(), maps, shapeOf(op->getOperand(operand)));
  gradient.getDefiningOp()->setDiscardableAttrs(op->getDiscardableAttrDictionary());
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

static Value pullBack(GraphBuilder &b, SoftmaxOp op, Value g) {
  auto total = [&](Value x) {
    return b.unreduce(b.sum(x, op.getAxis()), shapeOf(x), op.getAxis());
  };
  if (op.getLog())
    return b.sub(g, b.mul(b.unary(UnaryKind::Exp, op), total(g)));
  return b.mul(op, b.sub(g, total(b.mul(g, op))));
}

static Value pullBack(GraphBuilder &b, NormalizeOp op, Value result, Value g) {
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

template <typename Op>
static GraphBuilder::Window windowOf(Op op) {
  return {op.getAxis(), op.getStart(), op.getStride(), op.getDilation()};
}

Value pullBack(GraphBuilder &b, OpResult result, unsigned operand, Value g) {
  ArrayRef<int64_t> shape = shapeOf(result.getOwner()->getOperand(operand));
  return llvm::TypeSwitch<Operation *, Value>(result.getOwner())
      .Case<UnaryOp, ReduceOp, BroadcastOp, SoftmaxOp>([&](auto op) { return pullBack(b, op, g); })
      .Case<BinaryOp, ContractOp>([&](auto op) { return pullBack(b, op, operand, g); })
      .Case([&](NormalizeOp op) { return pullBack(b, op, result, g); })
      .Case<CastOp, BatchAxisOp>([&](auto) { return g; })
      .Case([&](StraightThroughOp) { return operand == 1 ? g : Value(); })
      .Case([&](AllReduceOp) { return AllReduceOp::create(b, g, FlatSymbolRefAttr()).getResult(); })
      .Case([&](SelectOp op) {
        return operand == 1 ? b.select(op.getCondition(), g, 0)
                            : zeroWhere(b, op.getCondition(), g);
      })
      .Case([&](ReshapeOp) { return b.reshape(g, shape); })
      .Case([&](SliceOp op) {
        return b.pad(g, op.getAxis(), op.getStart(), op.getStep(), shape[op.getAxis()]);
      })
      .Case([&](PadOp op) {
        return b.slice(g, op.getAxis(), op.getStart(), op.getStep(), shape[op.getAxis()]);
      })
      .Case([&](ConcatOp op) {
        int64_t start = 0;
        for (Value earlier : op.getInputs().take_front(operand))
          start += shapeOf(earlier)[op.getAxis()];
        return b.slice(g, op.getAxis(), start, 1, shape[op.getAxis()]);
      })
      .Case([&](UnfoldOp op) { return b.fold(g, windowOf(op), shape[op.getAxis()]); })
      .Case([&](FoldOp op) { return b.unfold(g, windowOf(op), shape[op.getAxis()], shape.back()); })
      .Case([&](GatherOp op) {
        return b.scatterAdd(g, op.getIndex(), op.getAxis(), shape[op.getAxis()]);
      })
      .Case([&](ScatterAddOp op) { return b.gather(g, op.getIndex(), op.getAxis()); })
      .Case([&](TransformOp op) {
        TransformOp gradient = b.transform(g, llvm::map_to_vector(op.getMatrices(), transpose));
        gradient.setFlush(op.getFlushGradient());
        gradient.setFlushGradient(op.getFlush());
        return gradient.getResult();
      })
      .Default(Value());
}

} // namespace tinyc::compiler
