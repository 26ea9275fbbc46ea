#include "compiler/graph/Ranges.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// A value this many times larger than its neighbours costs them two of their seven digits.
constexpr double widestRatio = 128;
/// In standard deviations.
constexpr double normalisedMagnitude = 8;

/// The range of a tensor that has elements of both.
Ranges::Range Ranges::mixed(Range a, Range b) {
  const auto [smaller, larger] = std::minmax({a.magnitude(), b.magnitude()});
  if (smaller > 0 && larger > widestRatio * std::max(smaller, 2.0))
    return {};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Ranges::Range Ranges::ofConstant(ConstantOp constant) {
  if (std::optional<double> number = splatOf(constant))
    return std::isnan(*number) ? Range() : Range{*number, *number};
  if (!elementOf(constant).isF32())
    return isSigned(elementOf(constant)) ? Range() : Range{0, UINT8_MAX};
  Range range{INFINITY, -INFINITY};
  for (const double value : constant.getValue().getValues<float>())
    range = {std::min(range.low, value), std::max(range.high, value)};
  return range;
}

Ranges::Range Ranges::ofUnary(UnaryOp op) const {
  const Range x = of(op.getInput());
  switch (op.getKind()) {
  case UnaryKind::Neg:
    return {-x.high, -x.low};
  case UnaryKind::Abs:
    return {0, x.magnitude()};
  case UnaryKind::Relu:
    return {std::max(x.low, 0.0), std::max(x.high, 0.0)};
  case UnaryKind::Floor:
    return x;
  case UnaryKind::Sqrt:
    return {0, std::sqrt(x.magnitude())};
  case UnaryKind::Log1p:
    return x.low >= 0 ? Range{0, std::log1p(x.high)} : Range();
  case UnaryKind::Exp:
  case UnaryKind::Expm1:
    return x.high <= 0 ? Range{op.getKind() == UnaryKind::Exp ? 0.0 : -1.0, 1} : Range();
  case UnaryKind::Sigmoid:
    return {0, 1};
  case UnaryKind::Sign:
  case UnaryKind::Sin:
  case UnaryKind::Cos:
  case UnaryKind::Tanh:
  case UnaryKind::Erf:
    return within(1);
  case UnaryKind::Rsqrt:
  case UnaryKind::Log:
    return {};
  }
  llvm_unreachable("unknown unary op");
}

Ranges::Range Ranges::ofSum(BinaryOp op, Range a, Range b) const {
  // A bias shifts all alike, whereas a term made from the data may be large in only some places.
  const bool areData = data.contains(op.getLhs()) && data.contains(op.getRhs());
  const double larger = mixed(a, b).magnitude();
  if (areData && !std::isfinite(larger))
    return {};
  // Terms of either sign do not add up, or the estimate would double with every residual block.
  auto hasBothSigns = [](Range x) { return x.low < 0 && x.high > 0; };
  if (areData && (hasBothSigns(a) || hasBothSigns(b)))
    return within(larger);
  return {a.low + b.low, a.high + b.high};
}

Ranges::Range Ranges::ofBinary(BinaryOp op) const {
  const Range a = of(op.getLhs()), b = of(op.getRhs());
  switch (op.getKind()) {
  case BinaryKind::Add:
    return ofSum(op, a, b);
  case BinaryKind::Sub:
    return ofSum(op, a, {-b.high, -b.low});
  case BinaryKind::Mul:
    return within(a.magnitude() * b.magnitude());
  case BinaryKind::Div:
    if (b.low > 0 || b.high < 0)
      return within(a.magnitude() / std::min(std::abs(b.low), std::abs(b.high)));
    return data.contains(op.getRhs()) ? Range() : within(a.magnitude());
  case BinaryKind::Pow:
    return b.low >= 0 && b.high <= 3 ? within(std::pow(a.magnitude(), b.high)) : Range();
  case BinaryKind::Max:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case BinaryKind::Min:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case BinaryKind::Xor:
    return {};
  }
  llvm_unreachable("unknown binary op");
}

Ranges::Range Ranges::ofSelect(SelectOp op) const {
  // A clamp is `x <= bound ? bound : x`, and likewise from above.
  auto compare = op.getCondition().getDefiningOp<CompareOp>();
  const std::optional<double> bound = splatOf(op.getOnTrue());
  const Range x = of(op.getOnFalse());
  if (compare && bound && compare.getLhs() == op.getOnFalse() &&
      splatOf(compare.getRhs()) == bound) {
    if (compare.getPredicate() == Predicate::Le)
      return {std::max(x.low, *bound), std::max(x.high, *bound)};
    if (compare.getPredicate() == Predicate::Ge)
      return {std::min(x.low, *bound), std::min(x.high, *bound)};
  }
  return mixed(of(op.getOnTrue()), x);
}

Ranges::Range Ranges::estimate(Operation *op) const {
  Value result = op->getResult(0);
  if (auto constant = dyn_cast<ConstantOp>(op))
    return ofConstant(constant);
  if (Type element = elementOf(result); !isSigned(element))
    return {0, element.isInteger(1) ? 1.0 : UINT8_MAX};
  const Range known =
      llvm::TypeSwitch<Operation *, Range>(op)
          .Case([&](UnaryOp unary) { return ofUnary(unary); })
          .Case([&](BinaryOp binary) { return ofBinary(binary); })
          .Case([&](SelectOp select) { return ofSelect(select); })
          .Case([&](NormalizeOp) { return within(normalisedMagnitude); })
          .Case([&](SoftmaxOp softmax) { return softmax.getLog() ? Range() : Range{0, 1}; })
          .Case([&](ContractOp product) {
            return within(of(product.getLhs()).magnitude() * of(product.getRhs()).magnitude());
          })
          .Case<PadOp, UnfoldOp>([&](auto padding) {
            // The -inf around a maximum's windows never wins.
            const double fill = padding.getFill().convertToDouble();
            const Range inside = of(padding.getInput());
            return isa<UnfoldOp>(op) && std::isinf(fill) ? inside : mixed(inside, {fill, fill});
          })
          .Case([&](ConcatOp concat) {
            Range joined = of(concat.getInputs().front());
            for (Value input : concat.getInputs())
              joined = mixed(joined, of(input));
            return joined;
          })
          .Case([&](AttentionOp attention) { return within(of(attention.getValue()).magnitude()); })
          .Case([&](ReduceOp reduce) {
            return reduce.getKind() == ReduceKind::Prod ? Range() : of(reduce.getInput());
          })
          .Case<CastOp, DetachOp, BatchAxisOp, WholeBatchesOp, ReshapeOp, BroadcastOp, SliceOp,
                GatherOp>([&](auto move) { return of(move.getInput()); })
          .Default(Range());
  // Parameters, statistics and random numbers hold no fill values, unless a constant put one there.
  const bool isTame = !data.contains(result) && !std::isfinite(known.magnitude()) &&
                      !isa<SelectOp, PadOp, ConcatOp, ReshapeOp, BroadcastOp>(op);
  return isTame ? within(1) : known;
}

Ranges::Ranges(FunctionOp function) {
  for (Operation &op : *function.getBody()) {
    auto isData = [&](Value operand) { return data.contains(operand); };
    if (isa<InputOp>(op) || (!isa<CountOp>(op) && llvm::any_of(op.getOperands(), isData)))
      data.insert_range(op.getResults());
    if (op.getNumResults() > 0)
      ranges[op.getResult(0)] = estimate(&op);
  }
}

} // namespace tinyc::compiler
