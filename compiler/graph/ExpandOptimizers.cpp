#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// Declares the state that training adds to a parameter, as `<parameter>/<suffix>`.
class Companions {
public:
  explicit Companions(FunctionOp step) : symbols(step.getParentOp()), builder(step) {
    builder.setInsertionPoint(*step.getParentOp().getOps<FunctionOp>().begin());
  }

  FlatSymbolRefAttr of(StringRef parameter, StringRef suffix, StateKind kind) {
    StringAttr name = builder.getStringAttr(parameter + "/" + suffix);
    if (!symbols.lookup(name)) {
      auto owner = symbols.lookup<StateOp>(parameter);
      symbols.insert(
          StateOp::create(builder, owner.getLoc(), kind, name, owner.getType(), FloatAttr()));
    }
    return FlatSymbolRefAttr::get(name);
  }

private:
  SymbolTable symbols;
  OpBuilder builder;
};

/// Leaves `step` to sum the gradients, and returns a function that applies their mean.
FunctionOp splitUpdate(FunctionOp step, Companions &companions) {
  OpBuilder builder(step);
  builder.setInsertionPointAfter(step);
  auto update = cast<FunctionOp>(builder.clone(*step));
  update.setKind(FunctionKind::Update);
  for (FunctionOp function : {step, update})
    for (Operation &op : llvm::make_early_inc_range(*function.getBody())) {
      auto result = dyn_cast<ResultOp>(op);
      const bool updates = isa<OptimizeOp>(op) || (result && result.getRole() == ResultRole::Rate);
      if (isa<OptimizeOp, ResultOp, WriteOp>(op) && updates != (function == update))
        op.erase();
    }

  for (auto [part, mean] : llvm::zip(opsOf<StepGradientOp>(step), opsOf<StepGradientOp>(update))) {
    FlatSymbolRefAttr sum = companions.of(part.getState(), "sum", StateKind::Accumulator);
    GraphBuilder b(part);
    accumulate(b, sum, part.getGradient());
    replace(part, part.getGradient());

    b.setInsertionPoint(mean);
    const auto parts = static_cast<double>(modelOf(step).getAccumulate());
    Value total = ReadOp::create(b, mean.getType(), sum);
    mean.getGradientMutable().set(b.div(total, b.splatLike(total, parts)));
  }
  eraseUnusedOps(step);
  eraseUnusedOps(update);
  return update;
}

void applyRules(FunctionOp function, Companions &companions, bool keepGradients) {
  DenseSet<Attribute> unreached;
  for (StepGradientOp op : opsOf<StepGradientOp>(function)) {
    GraphBuilder b(op);
    if (op.getUnreached())
      unreached.insert(op.getStateAttr());
    else if (function.getDistributed())
      op.getGradientMutable().set(b.meanOverRanks(op.getGradient(), op.getStateAttr()));
    if (keepGradients)
      WriteOp::create(b, companions.of(op.getState(), "grad", StateKind::Gradient),
                      op.getGradient());
    replace(op, op.getGradient());
  }
  for (OptimizeOp op : opsOf<OptimizeOp>(function)) {
    SmallVector<FlatSymbolRefAttr> state = {op.getStateAttr()};
    for (StringRef slot : op.getSlots().getAsValueRange<StringAttr>())
      state.push_back(companions.of(op.getState(), slot, StateKind::Slot));
    if (!unreached.contains(op.getStateAttr())) {
      GraphBuilder b(op);
      auto values = llvm::map_to_vector(state, [&](FlatSymbolRefAttr name) -> Value {
        return ReadOp::create(b, op.getBody()->getArgument(0).getType(), name);
      });
      for (auto [name, value] : llvm::zip(state, applyRule(b, *op.getBody(), values)))
        WriteOp::create(b, name, value);
    }
    op.erase();
  }
  eraseUnusedOps(function);
}

/// A loss such as an accuracy has no gradient at all. PyTorch would refuse it.
void warnIfNothingLearns(FunctionOp step) {
  auto gradients = step.getOps<StepGradientOp>();
  if (gradients.empty() || !llvm::all_of(gradients, std::mem_fn(&StepGradientOp::getUnreached)))
    return;
  ResultOp loss = lossOf(step);
  emitWarning(loss ? loss.getValue().getLoc() : step.getLoc(),
              "no gradient of the loss reaches a trained parameter, so training changes none");
}

} // namespace

LogicalResult expandOptimizers(ModuleOp module, const Settings &settings) {
  for (FunctionOp function : functionsOf(module, /*distributed=*/false))
    warnIfNothingLearns(function);
  for (FunctionOp function : llvm::to_vector(module.getOps<FunctionOp>())) {
    if (function.getKind() != FunctionKind::Step)
      continue;
    Companions companions(function);
    if (modelOf(function).getAccumulate() > 1)
      function = splitUpdate(function, companions);
    applyRules(function, companions, settings.keepGradients);
    if (auto inputs = opsOf<InputOp>(function);
        function.getKind() == FunctionKind::Update && !inputs.empty())
      return emitError(inputs.front().getLoc())
             << "an optimizer uses the input '" << inputs.front().getInputName()
             << "', but with accumulation a step has several batches";
  }
  return success();
}

} // namespace tinyc::compiler
