#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// What replaces an op's results; empty if the op stays.
using Replacement = SmallVector<Value, 3>;

Replacement simplify(GraphBuilder &b, SoftmaxOp op) {
  Value x = op.getInput();
  const int64_t axis = op.getAxis();
  auto spread = [&](Value reduced) { return b.unreduce(reduced, shapeOf(x), axis); };
  Value shifted = b.sub(x, spread(b.reduce(ReduceKind::Max, x, axis)));
  Value weights = b.unary(UnaryKind::Exp, shifted), total = b.sum(weights, axis);
  if (op.getLog())
    return {b.sub(shifted, spread(b.unary(UnaryKind::Log, total)))};
  return {b.mul(weights, spread(b.div(b.splatLike(total, 1), total)))};
}

Value averageOver(GraphBuilder &b, Value x, ArrayRef<int64_t> axes) {
  Value sum = b.sum(x, axes);
  const int64_t count = sizeOf(x) / sizeOf(sum);
  return b.div(sum, b.splatLike(sum, static_cast<double>(count)));
}

struct Statistics {
  Value mean, variance;
};

/// Two passes, since E[x²] − E[x]² cancels. Over a batch they are made row by row, while the row
/// is in cache: the variance is then the rows' mean variance plus the variance of their means.
Statistics statisticsOf(GraphBuilder &b, Value x, ArrayRef<int64_t> axes) {
  constexpr int64_t fewestPerRow = 16;
  ArrayRef<int64_t> shape = shapeOf(x);
  if (axes.size() > 1 && axes.front() == 0 &&
      productOf(pickAxes(shape, axes.drop_front())) >= fewestPerRow) {
    const Statistics rows = statisticsOf(b, x, axes.drop_front());
    const Statistics means = statisticsOf(b, rows.mean, 0);
    return {means.mean, b.add(averageOver(b, rows.variance, 0), means.variance)};
  }
  Value mean = averageOver(b, x, axes);
  Value centred = b.sub(x, b.unreduce(mean, shape, axes));
  // What the first sum lost to rounding, which a large offset makes much more than an ulp.
  Value correction = averageOver(b, centred, axes);
  return {b.add(mean, correction), averageOver(b, b.mul(centred, centred), axes)};
}

/// Sums that a GPU's product can make in its epilogue. What cancels here is far less than what
/// rounding the product to bf16 loses.
Statistics statisticsInOnePass(GraphBuilder &b, Value x, ArrayRef<int64_t> axes) {
  Value mean = averageOver(b, x, axes);
  Value variance = b.sub(averageOver(b, b.mul(x, x), axes), b.mul(mean, mean));
  return {mean, b.binary(BinaryKind::Max, variance, b.splatLike(variance, 0))};
}

/// Whether `x` is the result of a product that may round, with or without a bias.
bool isRoundedProduct(Value x) {
  Operation *op = x.getDefiningOp();
  if (auto sum = dyn_cast<BinaryOp>(op); sum && sum.getKind() == BinaryKind::Add)
    return sum.getRhs().getDefiningOp<BroadcastOp>() && isRoundedProduct(sum.getLhs());
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return isRoundedProduct(reshape.getInput());
  return isa<ContractOp>(op) && !needsFullPrecision(op);
}

/// Ranks have equally many elements, so they combine as rows do.
Statistics poolOverRanks(GraphBuilder &b, Statistics own) {
  Value mean = b.meanOverRanks(own.mean), distance = b.sub(own.mean, mean);
  return {mean, b.meanOverRanks(b.add(own.variance, b.mul(distance, distance)))};
}

Replacement simplify(GraphBuilder &b, NormalizeOp op, const Machine &machine) {
  Value x = op.getInput();
  auto spread = [&](Value reduced) { return b.unreduce(reduced, shapeOf(x), op.getAxes()); };
  const bool poolsSums = machine.isGpu() && machine.precision == Precision::Bf16 &&
                         llvm::is_contained(op.getAxes(), 0) && isRoundedProduct(x);
  const Statistics own = (poolsSums ? statisticsInOnePass : statisticsOf)(b, x, op.getAxes());
  auto [mean, variance] = op.getSync() ? poolOverRanks(b, own) : own;
  Value scale = b.unary(UnaryKind::Rsqrt, b.add(variance, op.getEps().convertToDouble()));
  return {b.mul(b.sub(x, spread(mean)), spread(scale)), mean, variance};
}

Replacement simplify(GraphBuilder &b, ReduceOp op) {
  Value x = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(x), axes = op.getAxes();
  if (op.getKind() == ReduceKind::FirstMax)
    return {b.reduce(ReduceKind::Max, x, axes)};
  if (op.getKind() != ReduceKind::ArgMax)
    return {};
  const int64_t count = productOf(pickAxes(shape, axes));
  Value largest = b.unreduce(b.reduce(ReduceKind::Max, x, axes), shape, axes);
  Value wins = b.binary(BinaryKind::Max, b.compare(Predicate::Eq, x, largest),
                        b.compare(Predicate::Ne, x, x));
  Value places = b.placesAlong(shape, axes, b.getIntegerType(count <= INT32_MAX ? 32 : 64));
  Value candidates = b.select(wins, places, static_cast<double>(count - 1));
  return {b.convert(b.reduce(ReduceKind::Min, candidates, axes), elementOf(op))};
}

/// The exponents that PyTorch also computes without `pow`.
Replacement simplifyPower(GraphBuilder &b, BinaryOp op) {
  std::optional<double> exponent = splatOf(op.getRhs());
  if (!exponent)
    return {};
  Value x = op.getLhs();
  if (std::abs(*exponent) == 0.5)
    return {b.unary(*exponent > 0 ? UnaryKind::Sqrt : UnaryKind::Rsqrt, x)};
  if (!llvm::is_contained({-2, -1, 0, 1, 2, 3}, *exponent))
    return {};
  Value one = b.splatLike(x, 1), power = one;
  for (int factors = 0; factors < std::abs(*exponent); ++factors)
    power = b.mul(power, x);
  return {*exponent < 0 ? b.div(one, power) : power};
}

/// One element per column cannot collide, so this is elementwise.
Replacement simplify(GraphBuilder &b, ScatterOp op) {
  const int64_t axis = op.getAxis();
  ArrayRef<int64_t> shape = shapeOf(op);
  if (shapeOf(op.getInput())[axis] != 1)
    return {};
  auto spread = [&](Value x) {
    return b.unreduce(b.reshape(x, dropAxes(shape, axis)), shape, axis);
  };
  Value index = b.binary(BinaryKind::Max, op.getIndex(), b.integer(0));
  index = b.binary(BinaryKind::Min, index, b.integer(shape[axis] - 1));
  Value isHit = b.compare(Predicate::Eq, b.iota(shape, axis, b.getI64Type()), spread(index));
  return {b.select(isHit, spread(op.getInput()), identityOf(op.getKind()))};
}

constexpr size_t widestConcat = 4;

/// Each element of a concatenation looks at every input, so a wide one becomes a tree.
Value join(GraphBuilder &b, ArrayRef<Value> parts, int64_t axis) {
  if (parts.size() <= widestConcat)
    return b.concat(parts, axis);
  SmallVector<Value> joined;
  for (size_t first = 0; first < parts.size(); first += widestConcat)
    joined.push_back(b.concat(parts.drop_front(first).take_front(widestConcat), axis));
  return join(b, joined, axis);
}

Replacement simplify(GraphBuilder &b, ConcatOp op) {
  if (op.getInputs().size() <= widestConcat)
    return {};
  return {join(b, llvm::to_vector(op.getInputs()), op.getAxis())};
}

bool isSum(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  return binary && binary.getKind() == BinaryKind::Add;
}

/// A tensor that is cut into slices, as a sequence is into steps, has for its gradient a sum of
/// padded slices. If those tile an axis, they are joined instead.
Replacement simplifySum(GraphBuilder &b, BinaryOp op) {
  if (op->hasOneUse() && isSum(*op->user_begin()))
    return {};
  SmallVector<PadOp> pads;
  for (SmallVector<Value> terms(op->getOperands()); !terms.empty();) {
    Operation *term = terms.pop_back_val().getDefiningOp();
    if (isSum(term) && term->hasOneUse())
      llvm::append_range(terms, term->getOperands());
    else if (auto pad = dyn_cast<PadOp>(term); pad && pad.getStep() == 1 && pad.getFill().isZero())
      pads.push_back(pad);
    else
      return {};
  }
  llvm::sort(pads, [](PadOp left, PadOp right) { return left.getStart() < right.getStart(); });
  const int64_t axis = pads.front().getAxis();
  int64_t end = 0;
  for (PadOp pad : pads) {
    if (pad.getAxis() != axis || pad.getStart() != end)
      return {};
    end += shapeOf(pad.getInput())[axis];
  }
  if (end != shapeOf(op)[axis])
    return {};
  return {
      join(b, llvm::map_to_vector(pads, [](PadOp pad) -> Value { return pad.getInput(); }), axis)};
}

Replacement simplify(GraphBuilder &b, BinaryOp op) {
  if (op.getKind() == BinaryKind::Pow)
    return simplifyPower(b, op);
  return isSum(op) ? simplifySum(b, op) : Replacement();
}

Replacement simplify(Operation *op, const Machine &machine) {
  GraphBuilder b(op);
  return llvm::TypeSwitch<Operation *, Replacement>(op)
      .Case([&](NormalizeOp normalize) { return simplify(b, normalize, machine); })
      .Case<SoftmaxOp, ReduceOp, BinaryOp, ScatterOp, ConcatOp>(
          [&](auto composite) { return simplify(b, composite); })
      .Case<DetachOp, BatchAxisOp, WholeBatchesOp, StraightThroughOp>(
          [](Operation *marker) { return Replacement{marker->getOperand(0)}; })
      .Case([&](CountOp count) { return Replacement{constantOf(count)}; })
      .Default(Replacement());
}

} // namespace

LogicalResult simplifyGraph(FunctionOp function, const Settings &settings) {
  for (Operation &op : llvm::make_early_inc_range(*function.getBody())) {
    Replacement replacement = simplify(&op, settings.machine);
    if (replacement.empty() && !isa<ConstantOp>(op))
      (void)OpBuilder(&op).tryFold(&op, replacement);
    if (!replacement.empty())
      replace(&op, replacement);
  }
  eraseRepeatedOps(function);
  return success();
}

} // namespace tinyc::compiler
