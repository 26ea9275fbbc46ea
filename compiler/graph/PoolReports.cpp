// A reported value covers several calls: the batches of an evaluation, or the parts and ranks of a
// step. The mean of the calls' own values is wrong where they count different numbers of targets:
//
//     result metric (total / max(count, 1))
//
// becomes two results that the runtime sums, and a formula that it applies to those once:
//
//     result total "0" total     result total "1" count     formula = ["0", "1", 1.0, "max", "div"]

#include "compiler/graph/BatchSums.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

class Pooler {
public:
  explicit Pooler(FunctionOp function) : sums(function) {}

  LogicalResult pool(ResultOp result) {
    if (!hasIntensivePart(result.getValue()))
      return success();
    GraphBuilder b(result);
    SmallVector<Attribute> formula;
    if (failed(spell(b, result.getValue(), /*isPooled=*/false, formula)))
      return failure();
    result.setFormulaAttr(b.getArrayAttr(formula));
    return success();
  }

private:
  /// Postfix order repeats a value that is used twice, and so could grow without bound.
  static constexpr size_t longestFormula = 1 << 16;

  bool hasIntensivePart(Value value) {
    if (auto known = intensiveParts.find(value); known != intensiveParts.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    const bool has =
        sums.isIntensive(value) ||
        (sums.isLinear(op) && (BatchSums::passesOn(op) || !BatchSums::operatorOf(op).empty()) &&
         !sums.isSum(value) &&
         llvm::any_of(op->getOperands(), [&](Value operand) { return hasIntensivePart(operand); }));
    return intensiveParts[value] = has;
  }

  Attribute leaf(GraphBuilder &b, ResultRole role, Value value) {
    StringAttr &name = names[{value, role == ResultRole::Total}];
    if (!name) {
      name = b.getStringAttr(Twine(names.size() - 1));
      ResultOp::create(b, role, name, b.convert(b.reshape(value, {}), b.getF32Type()));
    }
    return name;
  }

  /// `isPooled` holds inside an intensive formula, whose sums are those of all the calls.
  LogicalResult spell(GraphBuilder &b, Value value, bool isPooled,
                      SmallVector<Attribute> &formula) {
    isPooled |= sums.isIntensive(value);
    Operation *op = value.getDefiningOp();
    if (std::optional<double> number = splatOf(value)) {
      formula.push_back(b.getF64FloatAttr(*number));
    } else if (isPooled && sums.isSum(value)) {
      formula.push_back(leaf(b, ResultRole::Total, value));
    } else if (isPooled ? sums.isFixed(value) : !hasIntensivePart(value)) {
      formula.push_back(leaf(b, ResultRole::Average, value));
    } else {
      for (Value operand : op->getOperands())
        if (failed(spell(b, operand, isPooled, formula)))
          return failure();
      if (!BatchSums::passesOn(op))
        formula.push_back(b.getStringAttr(BatchSums::operatorOf(op)));
    }
    if (formula.size() <= longestFormula)
      return success();
    return emitError(b.getLoc()) << "working this value out from sums over the batch takes more "
                                 << "than the limit of " << longestFormula << " operations";
  }

  BatchSums sums;
  DenseMap<Value, bool> intensiveParts;
  DenseMap<std::pair<Value, unsigned>, StringAttr> names;
};

} // namespace

LogicalResult poolReports(FunctionOp function, const Settings &) {
  const bool isEvaluation = function.getKind() == FunctionKind::Evaluate;
  if (!isEvaluation && !hasSeveralBatches(function))
    return success();
  Pooler pooler(function);
  // A step reports the loss that it minimises, which `weigh-counted-means` sees to.
  for (ResultOp result : opsOf<ResultOp>(function))
    if (result.getRole() == ResultRole::Metric ||
        (result.getRole() == ResultRole::Loss && isEvaluation))
      if (failed(pooler.pool(result)))
        return failure();
  return success();
}

} // namespace tinyc::compiler
