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
  const LoopSet parallel = parallelLoopsOf(nest);
  LoopSet features = 0;
  for (Operation &op : *nest.getBody()) {
    if (auto attention = dyn_cast<AttentionOp>(op))
      features = loopsOf(attention.getMap().getResults().back());
    if (op.getNumResults() == 0)
      continue;
    LoopSet own = 0;
    for (Value operand : op.getOperands())
      own |= of(operand);
    if (auto mapped = dyn_cast<MappedOpInterface>(op))
      for (AffineExpr subscript : mapped.getMap().getResults())
        own |= loopsOf(subscript);
    // Every point of the parallel loops has an accumulator of its own.
    if (auto dot = dyn_cast<DotOp>(op); dot && dot.getScores())
      own &= ~features;
    else if (isa<ReduceOp, DotOp>(op))
      own = parallel;
    loops[op.getResult(0)] = own;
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
  return llvm::TypeSwitch<Operation *, Combiner>(reduction)
      .Case<ReduceOp, ScatterOp>([](auto op) { return op.getCombiner(); })
      .Default(Combiner::Sum);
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

int64_t Access::elements() const {
  const bool isStatic = tiny::tensorType(tensor).hasStaticShape();
  return isStatic ? std::min(points, tiny::sizeOf(tensor)) : points;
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

SmallVector<Access> writesOf(NestOp nest) {
  return llvm::filter_to_vector(accessesOf(nest), [](const Access &a) { return !a.isLoad(); });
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

SetVector<StringRef> nodesOf(Operation *kernel) {
  SetVector<StringRef> nodes;
  kernel->walk([&](NestOp nest) {
    for (Operation &op : *nest.getBody())
      if (!isa<LoadOp, StoreOp, arith::ConstantOp>(op))
        nodes.insert(nodeAt(op.getLoc()));
  });
  nodes.remove("");
  if (const StringRef own = nodeAt(kernel->getLoc()); nodes.empty() && !own.empty())
    nodes.insert(own);
  return nodes;
}

} // namespace tinyc::compiler
