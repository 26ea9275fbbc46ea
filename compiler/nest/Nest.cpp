#include "compiler/nest/Nest.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

LoopSet loopsOf(AffineExpr expr) {
  LoopSet loops = 0;
  expr.walk([&](AffineExpr part) {
    if (auto loop = dyn_cast<AffineDimExpr>(part))
      loops |= LoopSet{1} << loop.getPosition();
  });
  return loops;
}

Variation::Variation(NestOp nest) {
  const LoopSet parallel = (LoopSet{1} << nest.getParallel().size()) - 1;
  for (Operation &op : *nest.getBody()) {
    if (op.getNumResults() == 0)
      continue;
    LoopSet own = 0;
    for (Value operand : op.getOperands())
      own |= of(operand);
    if (auto mapped = dyn_cast<MappedOpInterface>(op))
      for (AffineExpr subscript : mapped.getMap().getResults())
        own |= loopsOf(subscript);
    // Every point of the parallel loops has an accumulator of its own.
    loops[op.getResult(0)] = isa<ReduceOp, DotOp>(op) ? parallel : own;
  }
}

SmallVector<Operation *> reductionsOf(NestOp nest) {
  SmallVector<Operation *> reductions;
  for (Operation &op : *nest.getBody())
    if (isa<ReduceOp, DotOp, ScatterOp>(op))
      reductions.push_back(&op);
  return reductions;
}

Combiner combinerOf(Operation *reduction) {
  auto reduce = dyn_cast<ReduceOp>(reduction);
  return reduce ? reduce.getCombiner() : Combiner::Sum;
}

Value maskOf(Operation *reduction) {
  return llvm::TypeSwitch<Operation *, Value>(reduction)
      .Case<ReduceOp, DotOp>([](auto op) { return op.getMask(); })
      .Default(Value());
}

DenseSet<Operation *> reducingOpsOf(NestOp nest) {
  DenseSet<Operation *> ops;
  for (Operation &op : llvm::reverse(*nest.getBody()))
    if (isa<ReduceOp, DotOp, ScatterOp>(op) ||
        llvm::any_of(op.getUsers(), [&](Operation *user) { return ops.contains(user); }))
      ops.insert(&op);
  return ops;
}

SmallVector<Value> conjunctsOf(Value mask) {
  if (!mask)
    return {};
  auto both = mask.getDefiningOp<arith::AndIOp>();
  if (!both)
    return {mask};
  SmallVector<Value> conjuncts = conjunctsOf(both.getLhs());
  for (Value conjunct : conjunctsOf(both.getRhs()))
    if (!llvm::is_contained(conjuncts, conjunct))
      conjuncts.push_back(conjunct);
  return conjuncts;
}

LinearForm Access::offset() const {
  return LinearForm(linearize(map().getResults(), stridesOf(tensor.getType()),
                              cast<NestOp>(op->getParentOp()).getExtents(), tensor.getContext()));
}

std::optional<int64_t> Access::strideAlong(unsigned loop, const Variation &variation) const {
  if (llvm::any_of(MappedOpInterface(op).getSymbols(),
                   [&](Value symbol) { return variation.varies(symbol, loop); }))
    return std::nullopt;
  return offset().slope(loop);
}

int64_t Access::bytes() const {
  const bool isStatic = tiny::tensorType(tensor).hasStaticShape();
  return std::min(points, isStatic ? tiny::sizeOf(tensor) : points) *
         elementBytes(tensor.getType());
}

SmallVector<Access> accessesOf(NestOp nest) {
  const DenseSet<Operation *> reducing = reducingOpsOf(nest);
  SmallVector<Access> accesses;
  for (auto op : nest.getOps<MappedOpInterface>()) {
    const int64_t points =
        productOf(nest.getParallel()) * (reducing.contains(op) ? productOf(nest.getReducing()) : 1);
    if (auto load = dyn_cast<LoadOp>(*op))
      accesses.push_back({op, load.getTensor(), points});
    else if (auto store = dyn_cast<StoreOp>(*op))
      accesses.push_back({op, nest.getResult(store.getTarget()), points});
    else if (isa<ScatterOp>(op))
      accesses.push_back({op, nest.getResult(0), points});
  }
  return accesses;
}

SetVector<Value> operandsOf(Operation *kernel) {
  SetVector<Value> tensors;
  if (auto reduce = dyn_cast<tiny::AllReduceOp>(kernel))
    tensors.insert(reduce.getInput());
  kernel->walk([&](LoadOp load) {
    if (load.getTensor().getParentBlock()->getParentOp() != kernel)
      tensors.insert(load.getTensor());
  });
  return tensors;
}

Value originOf(Value tensor) {
  auto launch = tensor.getDefiningOp<LaunchOp>();
  return launch ? launch.getBody()->back().getOperand(cast<OpResult>(tensor).getResultNumber())
                : tensor;
}

DenseSet<Value> activationsOf(tiny::FunctionOp function) {
  DenseSet<Value> activations;
  for (Operation &op : *function.getBody())
    if (isa<tiny::RowsOp>(op) ||
        llvm::any_of(operandsOf(&op), [&](Value tensor) { return activations.contains(tensor); }))
      activations.insert_range(op.getResults());
  return activations;
}

SmallVector<unsigned> loopsByStride(NestOp nest, ArrayRef<Access> accesses) {
  SmallVector<Access> bySize(accesses);
  llvm::stable_sort(bySize, [](const Access &a, const Access &b) { return a.bytes() > b.bytes(); });
  // The largest tensor that a loop walks says how far it strides; one that walks none goes first.
  SmallVector<int64_t> strides(nest.getNumLoops(), INT64_MAX);
  LoopSet settled = 0;
  for (const Access &access : bySize) {
    LoopSet walked = 0;
    for (auto [subscript, stride] :
         llvm::zip(access.map().getResults(), stridesOf(access.tensor.getType())))
      for (auto [atom, factor] : LinearForm(subscript).terms)
        for (unsigned loop = 0; loop < strides.size(); ++loop)
          if (atom.isFunctionOfDim(loop) && !contains(settled, loop)) {
            strides[loop] = std::min(strides[loop], std::abs(factor) * stride);
            walked |= LoopSet{1} << loop;
          }
    settled |= walked;
  }
  auto loops = llvm::to_vector(llvm::seq(nest.getNumLoops()));
  llvm::stable_sort(loops, [&](unsigned a, unsigned b) { return strides[a] > strides[b]; });
  return loops;
}

std::optional<SmallVector<AffineExpr>> invert(NestOp nest, AffineMap map, ArrayRef<int64_t> shape,
                                              ArrayRef<AffineExpr> subscripts) {
  SmallVector<AffineExpr> loops(nest.getParallel().size());
  for (auto [expr, size, subscript] : llvm::zip(map.getResults(), shape, subscripts)) {
    LinearForm form(expr);
    llvm::sort(form.terms, [](auto a, auto b) { return a.factor < b.factor; });
    int64_t covered = 1;
    for (auto [atom, factor] : form.terms) {
      auto loop = dyn_cast<AffineDimExpr>(atom);
      if (!loop || nest.isReducing(loop.getPosition()) || loops[loop.getPosition()] ||
          factor != covered)
        return std::nullopt;
      const int64_t extent = nest.getParallel()[loop.getPosition()];
      covered *= extent;
      AffineExpr digits = subscript.floorDiv(factor);
      loops[loop.getPosition()] = covered == size ? digits : digits % extent;
    }
    if (form.constant != 0 || covered != size)
      return std::nullopt;
  }
  if (llvm::is_contained(loops, AffineExpr()))
    return std::nullopt;
  return loops;
}

bool isPinned(Value tensor) {
  return llvm::any_of(tensor.getUsers(),
                      llvm::IsaPred<tiny::WriteOp, tiny::ResultOp, tiny::AllReduceOp>);
}

bool writesState(Operation *kernel) {
  if (auto launch = dyn_cast<LaunchOp>(kernel->getParentOp()))
    kernel = launch;
  return llvm::any_of(kernel->getUsers(), llvm::IsaPred<tiny::WriteOp>);
}

Operation *turningPointOf(tiny::FunctionOp function) {
  for (auto result : function.getOps<tiny::ResultOp>())
    if (result.getRole() == tiny::ResultRole::Loss)
      return result.getValue().getDefiningOp();
  return nullptr;
}

double costOf(Operation *op) {
  if (isa<arith::ConstantOp, WithinOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp>(op))
    return 6;
  if (isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::TanhOp, math::ErfOp>(op))
    return 18;
  if (isa<math::SinOp, math::CosOp, math::PowFOp>(op))
    return 100;
  // These go lane by lane.
  if (isa<arith::DivSIOp, arith::DivUIOp, ShuffleOp>(op))
    return 300;
  return 1;
}

double bodyCostOf(NestOp nest) {
  double cost = 0;
  for (Operation &op : *nest.getBody())
    cost += costOf(&op);
  return cost;
}

double cyclesOf(NestOp nest, const Machine &machine) {
  const DenseSet<Operation *> reducing = reducingOpsOf(nest);
  double inner = 0, outer = 0;
  for (Operation &op : *nest.getBody())
    (reducing.contains(&op) ? inner : outer) += costOf(&op) / (2.0 * machine.lanes);
  if (isContraction(nest))
    inner = 1 / machine.productsPerCycle();
  return productOf(nest.getParallel()) * (outer + inner * productOf(nest.getReducing()));
}

} // namespace tinyc::compiler
