//     matmul(dropout(softmax(mask(scale · matmul(q, kᵀ)))), v)     becomes     tiny.attention
//
// The dropout, the masks and the scale are optional. A mask that only hides the future, in
// this form or on the op itself, becomes `causal`, which skips the hidden scores.

#include "compiler/graph/CausalMask.h"
#include "dialects/tiny/Attention.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

template <typename Op>
Op soleProducer(Value value) {
  return value.hasOneUse() ? value.getDefiningOp<Op>() : Op();
}

/// The factors of a batched matrix product as `[…, M, K]` and `[…, K, N]`, whatever their own axes.
struct Product {
  static std::optional<Product> of(ContractOp op) {
    const unsigned rank = op ? rankOf(op) : 0;
    if (rank < 2 || op.getExtents().size() != rank + 1 ||
        !llvm::all_of(
            llvm::seq(3U), [&](unsigned i) { return op.getMap(i).isProjectedPermutation(); }))
      return std::nullopt;
    Product product{op, {}, {}};
    for (AffineExpr loop : op.getMap(2).getResults())
      product.loops.push_back(cast<AffineDimExpr>(loop).getPosition());
    product.loops.push_back(otherAxes(rank + 1, product.loops).front());
    auto has = [&](unsigned operand, unsigned place) {
      return op.getMap(operand).isFunctionOfDim(product.loops[place]);
    };
    product.lhs = has(0, rank - 2) ? 0 : 1;
    if (has(1 - product.lhs, rank - 2) || has(product.lhs, rank - 1) ||
        !has(product.lhs, rank - 2) || !has(1 - product.lhs, rank - 1) || !has(0, rank) ||
        !has(1, rank))
      return std::nullopt;
    for (unsigned operand : {0, 1})
      for (auto [axis, size] : llvm::enumerate(shapeOf(op->getOperand(operand))))
        if (size != op.getExtents()[op.getMap(operand).getDimPosition(axis)])
          return std::nullopt;
    return product;
  }

  /// Whether the first factor is `[…, M, K]` as it is.
  bool hasPlainLhs() {
    SmallVector<unsigned> own(loops.begin(), loops.end() - 2);
    own.push_back(loops.back());
    return op.getMap(lhs) ==
           AffineMap::getMultiDimMapWithTargets(loops.size(), own, op.getContext());
  }

  /// `places` are two of M, N and K, numbered from 0.
  Value factor(GraphBuilder &b, unsigned operand, std::array<unsigned, 2> places) {
    Shape order = llvm::to_vector(ArrayRef(loops).drop_back(3));
    for (unsigned place : places)
      order.push_back(loops.end()[place - 3L]);
    auto axes =
        llvm::map_to_vector(op.getMap(operand).getResults(), [&](AffineExpr loop) -> int64_t {
          return llvm::find(order, cast<AffineDimExpr>(loop).getPosition()) - order.begin();
        });
    return b.broadcast(op->getOperand(operand), pickAxes(op.getExtents(), order), axes);
  }

  ContractOp op;
  /// Those of the result, and then K.
  Shape loops;
  unsigned lhs;
};

/// If `x` is another tensor times a number, moves `x` to that tensor and gives the number.
std::optional<double> peelScale(Value &x) {
  auto op = soleProducer<BinaryOp>(x);
  const bool divides = op && op.getKind() == BinaryKind::Div;
  if (!op || (!divides && op.getKind() != BinaryKind::Mul))
    return std::nullopt;
  const bool isSwapped = !divides && splatOf(op.getLhs());
  const std::optional<double> number = splatOf(op->getOperand(!isSwapped));
  if (!number)
    return std::nullopt;
  x = op->getOperand(isSwapped);
  return divides ? 1 / *number : *number;
}

void peelDropout(Value &x, AttentionSettings &settings) {
  auto select = soleProducer<SelectOp>(x);
  auto keeps = select ? select.getCondition().getDefiningOp<CompareOp>() : CompareOp();
  auto draws = keeps ? keeps.getLhs().getDefiningOp<RandomOp>() : RandomOp();
  const double p = draws ? splatOf(keeps.getRhs()).value_or(0) : 0;
  if (p <= 0 || p >= 1 || keeps.getPredicate() != Predicate::Ge || rankOf(draws.getOffset()) > 0 ||
      splatOf(select.getOnFalse()) != 0)
    return;
  Value kept = select.getOnTrue();
  if (std::abs(peelScale(kept).value_or(0) * (1 - p) - 1) > 1e-6)
    return;
  x = kept;
  settings.dropout = p;
  settings.offset = draws.getOffset();
  settings.stream = draws.getStream();
}

/// Takes back a broadcast, so that the mask has the size 1 where it only repeats.
Value compact(GraphBuilder &b, Value mask) {
  auto spread = mask.getDefiningOp<BroadcastOp>();
  if (!spread || !llvm::is_sorted(spread.getAxes()))
    return mask;
  Shape shape(rankOf(mask), 1);
  for (int64_t axis : spread.getAxes())
    shape[axis] = shapeOf(mask)[axis];
  return b.reshape(spread.getInput(), shape);
}

bool leadsToProduct(Value x) {
  peelScale(x);
  return soleProducer<ContractOp>(x) || soleProducer<SelectOp>(x);
}

struct Mask {
  Value mask;
  /// For a mask of truth values.
  double fill;
};

/// If `x` is masked scores, moves `x` to the scores.
std::optional<Mask> peelMask(GraphBuilder &b, Value &x) {
  if (auto sum = soleProducer<BinaryOp>(x); sum && sum.getKind() == BinaryKind::Add) {
    const bool isSwapped = !leadsToProduct(sum.getLhs()) && leadsToProduct(sum.getRhs());
    x = sum->getOperand(isSwapped);
    return Mask{compact(b, sum->getOperand(!isSwapped)), -INFINITY};
  }
  auto select = soleProducer<SelectOp>(x);
  if (!select || !(splatOf(select.getOnTrue()) || splatOf(select.getOnFalse())))
    return std::nullopt;
  const bool isNegated = splatOf(select.getOnTrue()).has_value();
  x = isNegated ? select.getOnFalse() : select.getOnTrue();
  Value mask = compact(b, select.getCondition());
  return Mask{isNegated ? b.negate(mask) : mask,
              *splatOf(isNegated ? select.getOnTrue() : select.getOnFalse())};
}

/// What a mask that only hides the future does to the scores there.
std::optional<double> futureFillOf(Mask mask) {
  const std::optional<Triangle> triangle = triangleOf(mask.mask);
  if (triangle && elementOf(mask.mask).isF32())
    return triangle->lower == 0 ? std::optional(triangle->upper) : std::nullopt;
  return triangle && triangle->lower != 0 && triangle->upper == 0 ? std::optional(mask.fill)
                                                                  : std::nullopt;
}

/// `masks` has the one that is applied last first. Fails if the op has no room for them.
LogicalResult setMasks(ArrayRef<Mask> masks, AttentionSettings &settings) {
  // A finite fill this low gives no probability either, unless another mask hides all the rest.
  const double highestFill = masks.size() == 1 ? -1e9 : -INFINITY;
  // The op hides the future last, which is the same unless a later mask has a finite fill.
  bool isRefilled = false;
  for (Mask mask : masks) {
    if (futureFillOf(mask).value_or(0) <= highestFill && !isRefilled) {
      settings.isCausal = true;
    } else if (settings.mask) {
      return failure();
    } else {
      settings.mask = mask.mask;
      settings.fill = mask.fill;
      isRefilled = mask.fill != -INFINITY;
    }
  }
  return success();
}

void raiseFrom(ContractOp last) {
  std::optional<Product> weighing = Product::of(last);
  if (!weighing)
    return;
  AttentionSettings settings;
  Value x = last->getOperand(weighing->lhs);
  if (!weighing->hasPlainLhs())
    return;
  peelDropout(x, settings);
  auto softmax = soleProducer<SoftmaxOp>(x);
  if (!softmax || softmax.getLog() || softmax.getAxis() != rankOf(softmax) - 1)
    return;

  GraphBuilder b(last);
  x = softmax.getInput();
  SmallVector<Mask> masks;
  while (std::optional<Mask> mask = masks.size() < 2 ? peelMask(b, x) : std::nullopt)
    masks.push_back(*mask);
  settings.scale = peelScale(x).value_or(1);
  std::optional<Product> scoring = Product::of(soleProducer<ContractOp>(x));
  if (!scoring || failed(setMasks(masks, settings)))
    return;
  Value query = scoring->factor(b, scoring->lhs, {0, 2});
  Value key = scoring->factor(b, 1 - scoring->lhs, {1, 2});
  Value value = weighing->factor(b, 1 - weighing->lhs, {2, 1});
  last.replaceAllUsesWith(createAttention(b, query, key, value, settings).getResult());
}

/// The future may be all that the op's mask hides, or one of two things, beside padding.
void findCausalMask(AttentionOp op) {
  if (!op.getMask() || op.getFill())
    return;
  auto hidesFuture = [](Value mask) { return futureFillOf({mask, -INFINITY}) == -INFINITY; };
  if (hidesFuture(op.getMask())) {
    op.setCausal(true);
    return op.getMaskMutable().clear();
  }
  auto both = op.getMask().getDefiningOp<BinaryOp>();
  if (!both || both.getKind() != BinaryKind::Min || !elementOf(both).isInteger(1))
    return;
  for (const unsigned side : {0, 1})
    if (GraphBuilder b(op); hidesFuture(both->getOperand(side))) {
      op.setCausal(true);
      return op.getMaskMutable().assign(compact(b, both->getOperand(1 - side)));
    }
}

} // namespace

LogicalResult raiseAttention(FunctionOp function, const Settings &) {
  function.walk(raiseFrom);
  function.walk(findCausalMask);
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
