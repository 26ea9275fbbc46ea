// What passes ask of a nest's loops and body.

#pragma once

#include "compiler/graph/Graph.h"
#include "dialects/kernel/IndexMath.h"

namespace tinyc::compiler {

/// One bit per loop. No loop has the extent 1, so a nest has fewer than 64.
using LoopSet = uint64_t;

inline bool contains(LoopSet loops, unsigned loop) { return (loops >> loop & 1) != 0; }
LoopSet loopsOf(AffineExpr expr);
inline LoopSet parallelLoopsOf(kernel::NestOp nest) {
  return (LoopSet{1} << nest.getParallel().size()) - 1;
}

/// The loops that each value of a nest's body changes with.
class Variation {
public:
  explicit Variation(kernel::NestOp nest);
  LoopSet of(Value value) const { return loops.lookup(value); }
  bool varies(Value value, unsigned loop) const { return contains(of(value), loop); }

private:
  DenseMap<Value, LoopSet> loops;
};

/// The ops that combine values over the reducing loops.
SmallVector<Operation *> reductionsOf(kernel::NestOp nest);
inline bool isElementwise(kernel::NestOp nest) { return reductionsOf(nest).empty(); }
inline bool isContraction(kernel::NestOp nest) { return !nest.getOps<kernel::DotOp>().empty(); }
inline kernel::DotOp dotOf(kernel::NestOp contraction) {
  return *contraction.getOps<kernel::DotOp>().begin();
}
inline bool isAttention(kernel::NestOp nest) { return !nest.getOps<kernel::AttentionOp>().empty(); }
inline bool isScatter(kernel::NestOp nest) { return !nest.getOps<kernel::ScatterOp>().empty(); }
kernel::Combiner combinerOf(Operation *reduction);
Value maskOf(Operation *reduction);

/// The reductions and what feeds them: all that runs at every point of the reducing loops.
DenseSet<Operation *> reducingOpsOf(kernel::NestOp nest);

/// The conditions that `mask` is the conjunction of; none if it is null.
SmallVector<Value> conjunctsOf(Value mask);

/// A load, store or scatter.
struct Access {
  kernel::MappedOpInterface op;
  Value tensor;
  /// How often it runs.
  int64_t points;

  bool isLoad() const { return isa<kernel::LoadOp>(op); }
  AffineMap map() const { return kernel::MappedOpInterface(op).getMap(); }
  /// The element's offset in the tensor's layout.
  kernel::LinearForm offset() const;
  /// The offset's growth with `loop`, unless it is irregular or depends on data.
  std::optional<int64_t> strideAlong(unsigned loop, const Variation &variation) const;
  /// How much of the tensor it covers, at most.
  int64_t elements() const;
  int64_t bytes() const { return elements() * kernel::elementBytes(tensor.getType()); }
};

SmallVector<Access> accessesOf(kernel::NestOp nest);
/// Those that are not loads.
SmallVector<Access> writesOf(kernel::NestOp nest);

/// The loops, from the one that strides furthest through `accesses`, largest first, to the nearest.
SmallVector<unsigned> loopsByStride(kernel::NestOp nest, ArrayRef<Access> accesses);

/// If `map` takes the parallel loops through each element of `shape` once, the loops' values at
/// the element `subscripts`.
std::optional<SmallVector<AffineExpr>> invert(kernel::NestOp nest, AffineMap map,
                                              ArrayRef<int64_t> shape,
                                              ArrayRef<AffineExpr> subscripts);

/// The model's nodes that a nest or a launch computes.
SetVector<StringRef> nodesOf(Operation *kernel);

} // namespace tinyc::compiler
