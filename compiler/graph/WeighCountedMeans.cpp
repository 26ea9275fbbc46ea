// A step averages the gradients of its n batches, those of its parts on all its ranks. For that to
// be the gradient of one batch with all their rows, each must divide by the targets of the step:
//
//     total / max(count, 1)     becomes     n · total / max(Σ count, 1)
//
// Ranks sum the count as they go. Parts run one after another, so a `count` function first goes
// through all of them, and computes nothing but the counts.

#include "compiler/graph/BatchSums.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// How a formula depends on the sums that gradients flow through.
enum class Dependence : uint8_t { None, Affine, Other };

class Weigher {
public:
  explicit Weigher(FunctionOp step)
      : step(step), parts(modelOf(step).getAccumulate()), sums(step), b(lossOf(step)) {
    DenseSet<Attribute> trained;
    for (auto gradient : step.getOps<StepGradientOp>())
      trained.insert(gradient.getStateAttr());
    for (Operation &op : *step.getBody()) {
      auto read = dyn_cast<ReadOp>(op);
      const bool isActive = read ? trained.contains(read.getStateAttr())
                                 : isa<OptimizeOp>(op) || (!op.hasTrait<OpTrait::NoGradient>() &&
                                                           anyOperandIn(active, &op));
      for (Value result : op.getResults())
        if (isActive && elementOf(result).isF32())
          active.insert(result);
      if (!isa<CountOp>(op) && (isa<InputOp, RandomOp>(op) || anyOperandIn(measured, &op)))
        measured.insert_range(op.getResults());
    }
  }

  void run() {
    Operation *loss = lossOf(step);
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*step.getBody())))
      if (op == loss ||
          (isa<GradOp>(op) && llvm::any_of(op->getUsers(), llvm::IsaPred<StepGradientOp>))) {
        b.setInsertionPoint(op);
        op->setOperand(0, weigh(op->getOperand(0)));
      }
    if (!counts.empty())
      addCountFunction();
    eraseUnusedOps(step);
  }

private:
  static bool anyOperandIn(const DenseSet<Value> &values, Operation *op) {
    return llvm::any_of(op->getOperands(), [&](Value operand) { return values.contains(operand); });
  }

  /// A sum that differs from batch to batch, and passes no gradient.
  bool isCount(Value value) const {
    return sums.isSum(value) && measured.contains(value) && !active.contains(value);
  }

  struct Form {
    Dependence dependence = Dependence::None;
    bool hasCount = false;
  };

  Form formOf(Value value) {
    if (sums.isFixed(value))
      return {};
    if (sums.isSum(value))
      return {active.contains(value) ? Dependence::Affine : Dependence::None, isCount(value)};
    if (auto known = forms.find(value); known != forms.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    const StringRef name = BatchSums::operatorOf(op);
    Form form;
    for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
      const Form own = formOf(operand);
      const bool keepsAffine = BatchSums::passesOn(op) ||
                               llvm::is_contained({"add", "sub", "neg"}, name) ||
                               (name == "mul" && form.dependence == Dependence::None) ||
                               (name == "div" && index == 0) || (name == "select" && index > 0);
      form.hasCount |= own.hasCount;
      if (own.dependence != Dependence::None)
        form.dependence =
            std::max(form.dependence, keepsAffine ? own.dependence : Dependence::Other);
    }
    return forms[value] = form;
  }

  /// `value`'s op on other operands, or `value` itself if they are the same.
  Value rebuild(Value value, function_ref<Value(Value)> map) {
    Operation *op = value.getDefiningOp();
    const SmallVector<Value> operands = llvm::map_to_vector(op->getOperands(), map);
    if (llvm::equal(operands, op->getOperands()))
      return value;
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    return copy->getResult(0);
  }

  /// Looks for counted means among the terms of a scaled sum.
  Value weigh(Value value) {
    if (Value known = weighed.lookup(value))
      return known;
    Value result = value;
    if (sums.isIntensive(value) && formOf(value).dependence != Dependence::Other)
      result = formOf(value).hasCount ? overStep(value) : value;
    else if (sizeOf(value) == 1 && !sums.isSum(value) && sums.isLinear(value.getDefiningOp()))
      result = rebuild(value, [&](Value operand) { return weigh(operand); });
    return weighed[value] = result;
  }

  /// A value whose mean over the step's batches is that of `value` for all their rows.
  Value overStep(Value value) {
    if (sums.isFixed(value))
      return value;
    if (Value known = extended.lookup(value))
      return known;
    Value result;
    if (sums.isSum(value)) {
      Value own = b.convert(b.reshape(value, {}), b.getF32Type());
      Value total = isCount(value) ? countOverStep(own) : b.mul(own, batches());
      result = b.reshape(b.convert(total, elementOf(value)), shapeOf(value));
    } else {
      result = rebuild(value, [&](Value operand) { return overStep(operand); });
    }
    return extended[value] = result;
  }

  Value batches() {
    Value ranks = step.getDistributed() ? b.control(ControlValue::Ranks) : b.integer(1);
    return b.mul(b.convert(ranks, b.getF32Type()), static_cast<double>(parts));
  }

  Value countOverStep(Value count) {
    if (parts > 1) {
      counts.emplace_back(declareAccumulator(tensorType(count)), count);
      count = ReadOp::create(b, count.getType(), counts.back().first);
    }
    if (!step.getDistributed())
      return count;
    Value total = AllReduceOp::create(b, count, FlatSymbolRefAttr());
    hoist(total);
    return total;
  }

  /// Computes `value` first of all, when the ranks have just met, so that none waits in mid-step.
  void hoist(Value value) {
    const SetVector<Operation *> ancestors = ancestorsOf(value);
    Block &body = *step.getBody();
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(body))))
      if (ancestors.contains(op))
        op->moveBefore(&body.front());
  }

  /// The step's twin declares the same ones, in the same order.
  FlatSymbolRefAttr declareAccumulator(RankedTensorType type) {
    ModuleOp module = step.getParentOp();
    std::string name = llvm::formatv("{0}/count.{1}", lossOf(step).getResultName(), counts.size());
    StateOp state;
    while ((state = module.lookupSymbol<StateOp>(name)) &&
           state.getKind() != StateKind::Accumulator)
      name += '_';
    OpBuilder declarer(*module.getOps<FunctionOp>().begin());
    if (!state)
      StateOp::create(declarer, b.getLoc(), StateKind::Accumulator, name, type);
    return FlatSymbolRefAttr::get(b.getContext(), name);
  }

  void addCountFunction() {
    IRMapping mapping;
    auto function = cast<FunctionOp>(OpBuilder(step).clone(*step, mapping));
    function.setKind(FunctionKind::Count);
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*function.getBody())))
      if (isa<ResultOp, WriteOp>(op))
        op.erase();
    for (StepGradientOp gradient : opsOf<StepGradientOp>(function))
      replace(gradient, gradient.getGradient());
    b.setInsertionPointToEnd(function.getBody());
    for (auto [accumulator, count] : counts)
      accumulate(b, accumulator, mapping.lookup(count));
    eraseUnusedOps(function);
  }

  FunctionOp step;
  const int64_t parts;
  BatchSums sums;
  GraphBuilder b;
  /// The values that gradients flow through, and those that follow from the contents of rows.
  DenseSet<Value> active, measured;
  DenseMap<Value, Form> forms;
  DenseMap<Value, Value> weighed, extended;
  /// Each accumulator, with what a part adds to it.
  SmallVector<std::pair<FlatSymbolRefAttr, Value>> counts;
};

} // namespace

LogicalResult weighCountedMeans(ModuleOp module, const Settings &) {
  for (FunctionOp function : llvm::to_vector(module.getOps<FunctionOp>()))
    if (hasSeveralBatches(function) && lossOf(function))
      Weigher(function).run();
  return success();
}

} // namespace tinyc::compiler
