#include "compiler/graph/BatchSums.h"

#include "runtime/Abi.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

static bool startsRows(Operation *op) {
  auto control = dyn_cast<ControlOp>(op);
  return isa<InputOp, BatchAxisOp>(op) ||
         (control && control.getValue() == ControlValue::RowOffset);
}

static bool isBinary(Operation *op, BinaryKind kind) {
  auto binary = dyn_cast<BinaryOp>(op);
  return binary && binary.getKind() == kind;
}

bool BatchSums::passesOn(Operation *op) {
  if (op->getNumOperands() != 1 || sizeOf(op->getOperand(0)) != 1 || sizeOf(op->getResult(0)) != 1)
    return false;
  auto reduce = dyn_cast<ReduceOp>(op);
  return isa<ReshapeOp, BroadcastOp, DetachOp, WholeBatchesOp>(op) ||
         (isa<CastOp>(op) && elementOf(op->getResult(0)).isF32()) ||
         (reduce && reduce.getKind() == ReduceKind::Sum);
}

StringRef BatchSums::operatorOf(Operation *op) {
  const StringRef name =
      llvm::TypeSwitch<Operation *, StringRef>(op)
          .Case<UnaryOp, BinaryOp>([](auto typed) { return stringifyEnum(typed.getKind()); })
          .Case([](CompareOp compare) { return stringifyEnum(compare.getPredicate()); })
          .Case([](SelectOp) { return "select"; })
          .Default(StringRef());
  const bool rounds = name == "div" && !elementOf(op->getResult(0)).isF32();
  return abi::findOperator(name) && !rounds && sizeOf(op->getResult(0)) == 1 ? name : "";
}

bool BatchSums::isLinear(Operation *op) const {
  if (isBinary(op, BinaryKind::Mul))
    return isFixed(op->getOperand(0)) || isFixed(op->getOperand(1));
  if (isBinary(op, BinaryKind::Div))
    return isFixed(op->getOperand(1)) && elementOf(op->getResult(0)).isF32();
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == ReduceKind::Sum;
  if (auto unary = dyn_cast<UnaryOp>(op))
    return unary.getKind() == UnaryKind::Neg;
  return isBinary(op, BinaryKind::Add) || isBinary(op, BinaryKind::Sub) ||
         isa<ReshapeOp, BroadcastOp, SliceOp, DetachOp, WholeBatchesOp>(op) ||
         (isa<CastOp>(op) && elementOf(op->getResult(0)).isF32());
}

bool BatchSums::takesInRows(Value input, ArrayRef<int64_t> axes) const {
  return unaligned.contains(input) ? std::ssize(axes) == rankOf(input)
                                   : rows.liesAlong(input, axes);
}

bool BatchSums::makesSum(Operation *op) const {
  if (auto count = dyn_cast<CountOp>(op))
    return takesInRows(count.getInput(), count.getAxes());
  if (!isLinear(op))
    return false;
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && hasRows(reduce.getInput()))
    return takesInRows(reduce.getInput(), reduce.getAxes());
  const bool scales = isBinary(op, BinaryKind::Mul) || isBinary(op, BinaryKind::Div);
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return isSum(operand) || (scales && isFixed(operand));
  });
}

/// A fixed value that is added or compared, such as an epsilon, takes the degree of the other side.
std::optional<double> BatchSums::degreeOf(Operation *op) const {
  const StringRef name = operatorOf(op);
  auto isKnown = [&](Value operand) { return isFixed(operand) || degrees.contains(operand); };
  if ((name.empty() && !passesOn(op)) || !llvm::all_of(op->getOperands(), isKnown))
    return std::nullopt;
  auto degree = [&](unsigned operand) { return degrees.lookup(op->getOperand(operand)); };
  if (name == "mul" || name == "div")
    return name == "mul" ? degree(0) + degree(1) : degree(0) - degree(1);
  if (name == "sqrt")
    return degree(0) / 2;
  if (std::optional<double> exponent = name == "pow" ? splatOf(op->getOperand(1)) : std::nullopt)
    return degree(0) * *exponent;

  SmallVector<double> common;
  if (llvm::is_contained({"exp", "log", "pow"}, name))
    common.push_back(0);
  for (Value operand : op->getOperands().drop_front(isa<SelectOp>(op)))
    if (!isFixed(operand))
      common.push_back(degrees.at(operand));
  if (!llvm::all_equal(common))
    return std::nullopt;
  return common.empty() || isa<CompareOp>(op) ? 0 : common.front();
}

BatchSums::BatchSums(FunctionOp function) : rows(function.getBatch()) {
  for (Operation &op : *function.getBody()) {
    if (op.getNumResults() == 0)
      continue;
    // An axis of size 1 cannot be followed through a reshape.
    if (function.getBatch() > 1)
      rows.follow(&op);
    const bool makesOne = op.getNumResults() == 1 && makesSum(&op);
    auto varies = [&](Value operand) { return !isFixed(operand); };
    if (isa<CountOp>(op) ? !makesOne : !startsRows(&op) && llvm::none_of(op.getOperands(), varies))
      continue;

    const bool hadRows =
        startsRows(&op) || isa<RandomOp>(op) || llvm::any_of(op.getOperands(), [&](Value operand) {
          return unaligned.contains(operand) || (rows.of(operand) && rows.isLost(op.getResult(0)));
        });
    for (Value result : op.getResults()) {
      varying.insert(result);
      if (makesOne)
        sums.insert(result);
      if (rankOf(result) > 0 && hadRows && !rows.of(result))
        unaligned.insert(result);
      else if (sizeOf(result) == 1)
        if (std::optional<double> degree = makesOne ? 1 : degreeOf(&op))
          degrees[result] = *degree;
    }
  }
}

} // namespace tinyc::compiler
