#include "compiler/graph/Graph.h"

#include "dialects/tiny/Scan.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

#include <cmath>

using namespace mlir::tiny;

namespace tinyc::compiler {

ModelOp modelOf(ModuleOp module) { return *module.getOps<ModelOp>().begin(); }

ResultOp lossOf(FunctionOp function) {
  for (auto result : function.getOps<ResultOp>())
    if (result.getRole() == ResultRole::Loss)
      return result;
  return {};
}

void accumulate(GraphBuilder &b, FlatSymbolRefAttr accumulator, Value value) {
  Value isLater = b.compare(Predicate::Gt, b.control(ControlValue::Part), 0);
  Value soFar = b.select(isLater, ReadOp::create(b, value.getType(), accumulator), 0);
  WriteOp::create(b, accumulator, b.add(soFar, value));
}

SmallVector<FunctionOp> functionsOf(ModuleOp module, bool distributed) {
  auto all = module.getOps<FunctionOp>();
  return llvm::filter_to_vector(all, [&](FunctionOp function) {
    return function.getDistributed() == distributed || llvm::none_of(all, [&](FunctionOp twin) {
             return twin.getKind() == function.getKind() && twin.getDistributed() == distributed;
           });
  });
}

SetVector<Operation *> ancestorsOf(Value value) {
  SetVector<Operation *> ancestors;
  ancestors.insert(value.getDefiningOp());
  for (size_t next = 0; next < ancestors.size(); ++next)
    ancestors[next]->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (operand.getParentBlock() == value.getParentBlock() && operand.getDefiningOp())
          ancestors.insert(operand.getDefiningOp());
    });
  return ancestors;
}

SmallVector<StringRef> inputsOf(Value value) {
  DenseSet<StringRef> used;
  for (Operation *op : ancestorsOf(value))
    if (auto input = dyn_cast<InputOp>(op))
      used.insert(input.getInputName());
  SmallVector<StringRef> names;
  for (auto source : value.getDefiningOp()->getParentOfType<ModuleOp>().getOps<SourceOp>())
    if (used.contains(source.getInputName()))
      names.push_back(source.getInputName());
  return names;
}

static void eraseUnusedOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op) || (isa<kernel::NestOp, PutOp>(op) && op.use_empty()))
      op.erase();
    else if (isa<TrackOp, OptimizeOp>(op))
      eraseUnusedOps(op.getRegion(0).front());
    else
      for (auto scan = dyn_cast<ScanOp>(op); scan; scan = prune(scan))
        eraseUnusedOps(*scan.getBody());
  }
}

void eraseUnusedOps(FunctionOp function) { eraseUnusedOps(*function.getBody()); }

void eraseRepeatedOps(FunctionOp function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  eraseUnusedOps(function);
}

void replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

Value constantOf(CountOp count) {
  const int64_t elements = productOf(pickAxes(shapeOf(count.getInput()), count.getAxes()));
  return GraphBuilder(count).splatLike(count, static_cast<double>(elements));
}

SmallVector<Value> applyRule(OpBuilder &builder, Block &rule, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(rule.getArguments(), arguments);
  for (Operation &op : rule.without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(rule.getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

Value entriesAddedBy(ScatterOp scatter) {
  if (scatter.getKind() != ReduceKind::Sum || scatter.getAxis() != 0)
    return {};
  Value index = scatter.getIndex();
  if (auto spread = index.getDefiningOp<BroadcastOp>();
      spread && !spread.getAxes().empty() && spread.getAxes().front() == 0)
    index = spread.getInput();
  if (sizeOf(index) != shapeOf(index).front())
    return {};
  while (auto reshape = index.getDefiningOp<ReshapeOp>())
    index = reshape.getInput();
  return index;
}

kernel::Combiner combinerOf(ReduceKind kind) {
  if (kind == ReduceKind::Sum)
    return kernel::Combiner::Sum;
  if (kind == ReduceKind::Prod)
    return kernel::Combiner::Prod;
  return kind == ReduceKind::Min ? kernel::Combiner::Min : kernel::Combiner::Max;
}

} // namespace tinyc::compiler
