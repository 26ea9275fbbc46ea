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

  /// It has the parameter's type, unless another is given.
  FlatSymbolRefAttr of(StringRef parameter, StringRef suffix, StateKind kind, Type type = {}) {
    StringAttr name = builder.getStringAttr(parameter + "/" + suffix);
    if (!symbols.lookup(name)) {
      auto owner = symbols.lookup<StateOp>(parameter);
      symbols.insert(
          StateOp::create(builder, owner.getLoc(), kind, name, type ? type : owner.getType()));
    }
    return FlatSymbolRefAttr::get(name);
  }

private:
  SymbolTable symbols;
  OpBuilder builder;
};

/// How often the lookups that `gradient` comes from read each entry of their table. Null if any
/// part of it comes from elsewhere.
Value countLookups(GraphBuilder &b, Value gradient) {
  if (auto sum = gradient.getDefiningOp<BinaryOp>(); sum && sum.getKind() == BinaryKind::Add) {
    Value lhs = countLookups(b, sum.getLhs()), rhs = countLookups(b, sum.getRhs());
    return lhs && rhs ? b.add(lhs, rhs) : Value();
  }
  auto scatter = gradient.getDefiningOp<ScatterOp>();
  Value entries = scatter ? entriesAddedBy(scatter) : Value();
  if (!entries)
    return {};
  return b.scatter(ReduceKind::Sum, b.splat(sizeOf(entries), b.getF32Type(), 1),
                   b.reshape(entries, sizeOf(entries)), 0, shapeOf(gradient).front());
}

class Expander {
public:
  explicit Expander(FunctionOp step) : step(step), companions(step) {
    DenseSet<Attribute> lazy;
    for (auto op : step.getOps<OptimizeOp>())
      if (op.getLazy())
        lazy.insert(op.getStateAttr());
    for (auto op : step.getOps<StepGradientOp>())
      if (GraphBuilder b(op); lazy.contains(op.getStateAttr()))
        lookups[op] = countLookups(b, op.getGradient());
  }

  /// Leaves the step to sum the gradients, and returns a function that applies their mean.
  FunctionOp splitUpdate() {
    OpBuilder builder(step);
    builder.setInsertionPointAfter(step);
    auto update = cast<FunctionOp>(builder.clone(*step));
    update.setKind(FunctionKind::Update);
    for (FunctionOp function : {step, update})
      for (Operation &op : llvm::make_early_inc_range(*function.getBody()))
        if (isa<ResultOp, WriteOp>(op) && (phaseOf(&op) == Phase::Update) != (function == update))
          op.erase();

    const auto parts = static_cast<double>(modelOf(step).getAccumulate());
    for (auto [part, mean] :
         llvm::zip(opsOf<StepGradientOp>(step), opsOf<StepGradientOp>(update))) {
      GraphBuilder b(part), later(mean);
      auto total = [&](StringRef suffix, Value term) -> Value {
        auto sum = companions.of(mean.getState(), suffix, StateKind::Accumulator, term.getType());
        accumulate(b, sum, term);
        return ReadOp::create(later, term.getType(), sum);
      };
      Value sum = total("sum", part.getGradient());
      mean.getGradientMutable().set(later.div(sum, later.splatLike(sum, parts)));
      if (Value counts = lookups.lookup(part))
        lookups[mean] = total("lookups", counts);
      replace(part, part.getGradient());
    }
    eraseUnusedOps(step);
    return update;
  }

  void applyRules(FunctionOp function, bool keepGradients) {
    llvm::MapVector<StringRef, StepGradientOp> latest, kept;
    for (Operation &op : llvm::make_early_inc_range(*function.getBody())) {
      if (auto gradient = dyn_cast<StepGradientOp>(op)) {
        latest[gradient.getState()] = gradient;
        if (StepGradientOp &known = kept[gradient.getState()]; !known || !gradient.getUnreached())
          known = gradient;
        if (function.getDistributed() && !gradient.getUnreached())
          poolOverRanks(gradient);
      } else if (auto optimize = dyn_cast<OptimizeOp>(op)) {
        replace(optimize, apply(optimize, latest.lookup(optimize.getState())));
      }
    }
    for (auto [parameter, op] : kept)
      if (GraphBuilder b(op); keepGradients)
        WriteOp::create(b, companions.of(parameter, "grad", StateKind::Gradient), op.getGradient());
    for (StepGradientOp op : opsOf<StepGradientOp>(function))
      replace(op, op.getGradient());
    for (WriteOp write : opsOf<WriteOp>(function))
      if (auto read = write.getValue().getDefiningOp<ReadOp>();
          read && read.getStateAttr() == write.getStateAttr())
        write.erase();
    eraseUnusedOps(function);
  }

private:
  void poolOverRanks(StepGradientOp op) {
    GraphBuilder b(op);
    op.getGradientMutable().set(b.meanOverRanks(op.getGradient(), op.getStateAttr()));
    if (Value counts = lookups.lookup(op))
      lookups[op] = b.meanOverRanks(counts);
  }

  /// Writes the slots, and gives the parameter's next value.
  Value apply(OptimizeOp op, StepGradientOp gradient) {
    auto slots =
        llvm::map_to_vector(op.getSlots().getAsValueRange<StringAttr>(), [&](StringRef slot) {
          return companions.of(op.getState(), slot, StateKind::Slot);
        });
    if (gradient && gradient.getUnreached())
      return op.getParameter();
    GraphBuilder b(op);
    SmallVector<Value> old = {op.getParameter()};
    for (FlatSymbolRefAttr slot : slots)
      old.push_back(ReadOp::create(b, op.getType(), slot));
    SmallVector<Value> next = applyRule(b, *op.getBody(), old);
    if (Value counts = op.getLazy() ? lookups.lookup(gradient) : Value()) {
      Value isUsed = b.broadcast(b.compare(Predicate::Gt, counts, 0), shapeOf(op), 0);
      for (auto [before, after] : llvm::zip(old, next))
        after = b.select(isUsed, after, before);
    }
    for (auto [slot, value] : llvm::zip(slots, llvm::drop_begin(next)))
      WriteOp::create(b, slot, value);
    return next.front();
  }

  FunctionOp step;
  Companions companions;
  /// For the step gradients of lazy rules.
  DenseMap<Operation *, Value> lookups;
};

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
    Expander expander(function);
    if (modelOf(function).getAccumulate() > 1)
      function = expander.splitUpdate();
    expander.applyRules(function, settings.keepGradients);
    if (auto inputs = opsOf<InputOp>(function);
        function.getKind() == FunctionKind::Update && !inputs.empty())
      return emitError(inputs.front().getLoc())
             << "an optimizer uses the input '" << inputs.front().getInputName()
             << "', but with accumulation a step has several batches";
  }
  return success();
}

} // namespace tinyc::compiler
