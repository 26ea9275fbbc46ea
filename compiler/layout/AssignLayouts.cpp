// Contractions choose first, those with a weight before the others: each picks the loop that it is
// best vectorised along, and lays out the tensors that are still free to suit it. Every choice
// spreads through the nests around it, forwards and backwards. So activations come out
// channels-last, a gradient and its optimizer state lie like their weight, and nothing is
// transposed between layers.

#include "compiler/layout/Repack.h"
#include "compiler/layout/StateValues.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Factors.h"
#include "compiler/nest/Strides.h"
#include "compiler/nest/VectorCosts.h"

using namespace mlir::kernel;
using mlir::tiny::FunctionKind;
using mlir::tiny::FunctionOp;

namespace tinyc::compiler {
namespace {

int64_t largestOf(ArrayRef<Access> accesses) {
  return *llvm::max_element(llvm::map_to_vector(accesses, std::mem_fn(&Access::elements)));
}

/// The most elements that a nest reads of one tensor by one load, or writes to one by all stores.
int64_t largestTensorOf(NestOp nest) {
  return *llvm::max_element(llvm::map_to_vector(accessesOf(nest), [](const Access &access) {
    return access.isLoad() ? access.elements() : tiny::sizeOf(access.tensor);
  }));
}

/// Whether some layout makes `loop` the contiguous one of `access`.
bool canBeContiguous(const Access &access, unsigned loop) {
  auto walked = llvm::filter_to_vector(access.map().getResults(),
                                       [&](AffineExpr e) { return e.isFunctionOfDim(loop); });
  return walked.size() == 1 && LinearForm(walked[0]).slope(loop) == 1;
}

class Assigner {
public:
  Assigner(ModuleOp module, const Machine &machine) : state(module), machine(machine) {}

  void run(FunctionOp function) {
    Repacker repacker;
    activations = activationsOf(function);
    for (Operation &op : *function.getBody()) {
      if (isa<tiny::RowsOp, tiny::ConstantOp>(op))
        decided.insert(op.getResult(0));
      else if (isa<tiny::ResultOp>(op))
        decided.insert(op.getOperand(0));
    }
    const SmallVector<NestOp> nests = opsOf<NestOp>(function);
    auto contractions = llvm::filter_to_vector(nests, isContraction);
    std::ranges::stable_partition(contractions, [&](NestOp nest) { return hasWeight(nest); });
    for (NestOp nest : contractions)
      layOutContraction(nest, repacker);
    for (NestOp nest : nests)
      if (!visited.contains(nest))
        spread(nest, orderOf(nest));
    for (NestOp nest : nests)
      if (!isContraction(nest))
        repackSmallOperands(nest, repacker);
  }

private:
  /// By the nest's decided tensors, if any is of some size, or else by row-major order.
  SmallVector<unsigned> orderOf(NestOp nest) const {
    const SmallVector<Access> all = accessesOf(nest);
    const int64_t largest = largestOf(all);
    auto leading = llvm::filter_to_vector(all, [&](const Access &access) {
      return decided.contains(access.tensor) && tiny::rankOf(access.tensor) > 1 &&
             8 * access.elements() >= largest;
    });
    return loopsByStride(nest, leading.empty() ? all : leading);
  }

  void spread(NestOp first, ArrayRef<unsigned> firstOrder) {
    SmallVector<NestOp> queue = {first};
    visited.insert(first);
    for (size_t next = 0; next < queue.size(); ++next) {
      NestOp nest = queue[next];
      const SmallVector<unsigned> order = next == 0 ? llvm::to_vector(firstOrder) : orderOf(nest);
      for (const Access &access : accessesOf(nest)) {
        if (decided.contains(access.tensor))
          continue;
        RankedTensorType type = layOut(tiny::shapeOf(access.tensor), tiny::elementOf(access.tensor),
                                       axesFollowing(access.map().getResults(), order));
        for (Value tensor : state.setType(access.tensor, type)) {
          decided.insert(tensor);
          if (tensor.getParentBlock() == nest->getBlock())
            enqueueFollowers(tensor, queue);
        }
      }
    }
  }

  /// The nests around `tensor` in which it is among the largest. One that makes a much larger
  /// tensor of it waits for that one's layout, since the smaller costs less to transpose.
  void enqueueFollowers(Value tensor, SmallVector<NestOp> &queue) {
    SetVector<Operation *> around;
    around.insert(tensor.getDefiningOp());
    for (Operation *user : tensor.getUsers())
      around.insert(user->getParentOp());
    for (Operation *op : around)
      if (auto nest = dyn_cast<NestOp>(op); nest && !visited.contains(nest) &&
                                            !isContraction(nest) &&
                                            2 * tiny::sizeOf(tensor) >= largestTensorOf(nest)) {
        visited.insert(nest);
        queue.push_back(nest);
      }
  }

  static bool isFactor(const Access &access) {
    return llvm::any_of(access.op->getUsers(), llvm::IsaPred<DotOp>);
  }

  bool isWeight(const Access &access) const {
    return isFactor(access) && !activations.contains(access.tensor);
  }
  bool hasWeight(NestOp nest) const {
    return llvm::any_of(accessesOf(nest), [&](const Access &access) { return isWeight(access); });
  }

  /// Whether `access` walks `loop` other than contiguously, and will go on doing so unless copied.
  bool isAtOdds(const Access &access, unsigned loop, const Variation &variation) const {
    if (decided.contains(access.tensor))
      return !llvm::is_contained({0, 1}, access.strideAlong(loop, variation));
    return access.map().isFunctionOfDim(loop) && !canBeContiguous(access, loop);
  }

  /// Estimated cycles, leaning towards the loops that leave later nests a good layout.
  double cyclesAlong(NestOp nest, unsigned loop, ArrayRef<Access> accesses) const {
    const VectorCosts costs(nest, machine);
    const double cycles = costs.cyclesAlong(loop, [&](const Access &access) {
      if (!isAtOdds(access, loop, costs.variation))
        return LaneAccess::Direct;
      return isFactor(access) && access.offset().slope(loop) ? LaneAccess::Repacked
                                                             : LaneAccess::Gathered;
    });
    // A weight's own axis, rather than one of the batch or an image; else a later axis.
    double leaning = 1 + 0.01 * (nest.getNumLoops() - loop);
    for (const Access &access : accesses)
      if (isWeight(access) && !access.map().isFunctionOfDim(loop))
        leaning *= 1.7;
    return cycles * leaning;
  }

  /// The loops along which the free factors are cheapest to make, as their operands lie.
  LoopSet loopsOfMakers(NestOp nest) const {
    LoopSet loops = 0;
    for (const Access &access : accessesOf(nest)) {
      auto maker = access.tensor.getDefiningOp<NestOp>();
      if (!isFactor(access) || decided.contains(access.tensor) || !maker || !isElementwise(maker) ||
          maker.getNumLoops() == 0 ||
          llvm::none_of(operandsOf(maker), [&](Value x) { return decided.contains(x); }))
        continue;
      const unsigned innermost = orderOf(maker).back();
      for (const Access &write : writesOf(maker))
        if (write.tensor == access.tensor)
          for (auto [written, read] :
               llvm::zip(write.map().getResults(), access.map().getResults()))
            loops |= written.isFunctionOfDim(innermost) ? loopsOf(read) : 0;
    }
    return loops;
  }

  /// The loops of both factors, then the other parallel ones, then the reducing ones with the
  /// longest last, and last of all `vector`. Without a weight to lead, a factor that is still to be
  /// made keeps its maker's innermost loop, as Winograd's recomputed transform does its channels.
  SmallVector<unsigned> orderFor(NestOp nest, unsigned vector) const {
    const Variation variation(nest);
    DotOp dot = dotOf(nest);
    const LoopSet common = variation.of(dot.getLhs()) & variation.of(dot.getRhs());
    const LoopSet ofMakers = hasWeight(nest) ? 0 : loopsOfMakers(nest);
    LoopSet inWindows = 0;
    for (auto load : nest.getOps<LoadOp>())
      for (AffineExpr subscript : load.getMap().getResults())
        if (const LoopSet loops = loopsOf(subscript); loops & ~common)
          inWindows |= loops;
    auto rank = [&](unsigned loop) {
      if (loop == vector)
        return 5;
      if (contains(ofMakers & ~common, loop))
        return 4;
      if (nest.isReducing(loop))
        return contains(inWindows, loop) ? 2 : 3;
      return contains(common, loop) ? 0 : 1;
    };
    auto order = llvm::to_vector(llvm::seq(nest.getNumLoops()));
    llvm::stable_sort(order, [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
    return order;
  }

  /// A factor that is contiguous along the sum needs no copy. A GPU transposes it on its way
  /// through workgroup memory, and a CPU packs its blocks, which pays if a whole copy would leave
  /// the cache.
  bool isTransposedOnTheWay(NestOp nest, const Access &access, unsigned vector,
                            const Variation &variation) const {
    if (!machine.isGpu()) {
      const std::optional<unsigned> loop = loopToTranspose(access, vector, variation);
      return loop && nest.getExtents()[*loop] >= 4 * machine.lanes &&
             !cast<LoadOp>(*access.op).getMask() && 2 * access.bytes() > machine.cacheBytes;
    }
    return llvm::any_of(llvm::seq(nest.getNumLoops()), [&](unsigned loop) {
      return nest.isReducing(loop) && nest.getExtents()[loop] % 4 == 0 &&
             access.strideAlong(loop, variation) == 1;
    });
  }

  /// Attention reads and writes whole heads, so its features and columns come last.
  void layOutAttention(NestOp nest, AttentionOp attention) {
    const AffineMap roles = attention.getMap();
    const LoopSet across = loopsOf(roles.getResult(1)) | loopsOf(roles.getResult(3));
    auto order = llvm::to_vector(llvm::seq(nest.getNumLoops()));
    std::ranges::stable_partition(order, [&](unsigned loop) { return !contains(across, loop); });
    spread(nest, order);
  }

  void layOutContraction(NestOp nest, Repacker &repacker) {
    if (nest.getNumLoops() == 0)
      return;
    if (isAttention(nest))
      return layOutAttention(nest, *nest.getOps<AttentionOp>().begin());
    const SmallVector<Access> accesses = accessesOf(nest);
    auto cycles = llvm::map_to_vector(llvm::seq(nest.getNumLoops()), [&](unsigned loop) {
      return cyclesAlong(nest, loop, accesses);
    });
    const unsigned vector = llvm::min_element(cycles) - cycles.begin();
    const SmallVector<unsigned> order = orderFor(nest, vector);
    spread(nest, order);
    const Variation variation(nest);
    for (const Access &access : accesses)
      if (isFactor(access) && isAtOdds(access, vector, variation) &&
          !isTransposedOnTheWay(nest, access, vector, variation) &&
          access.points > access.elements() && tiny::tensorType(access.tensor).hasStaticShape()) {
        auto load = cast<LoadOp>(access.op);
        repacker.repackRead(load, order);
        decided.insert(load.getTensor());
      }
  }

  /// Transposing a tensor once is cheaper than gathering from it for a much larger one.
  void repackSmallOperands(NestOp nest, Repacker &repacker) const {
    constexpr int64_t worthwhileElements = 1 << 14;
    const SmallVector<Access> accesses = accessesOf(nest);
    const int64_t largest = largestTensorOf(nest);
    if (largest < worthwhileElements)
      return;
    const SmallVector<unsigned> order =
        loopsByStride(nest, isElementwise(nest) ? writesOf(nest) : accesses);
    const Variation variation(nest);
    for (const Access &access : accesses) {
      auto load = dyn_cast<LoadOp>(*access.op);
      if (load && !order.empty() && load.getTensor() == access.tensor &&
          tiny::tensorType(access.tensor).hasStaticShape() && load.getSymbols().empty() &&
          3 * tiny::sizeOf(access.tensor) <= 2 * largest && canBeContiguous(access, order.back()) &&
          isAtOdds(access, order.back(), variation))
        repacker.repackWhole(load, order);
    }
  }

  StateValues state;
  const Machine &machine;
  DenseSet<Value> decided, activations;
  DenseSet<Operation *> visited;
};

} // namespace

LogicalResult assignLayouts(ModuleOp module, const Settings &settings) {
  // The function that runs most gets its way with the state.
  auto functions = llvm::to_vector(module.getOps<FunctionOp>());
  auto rank = [](FunctionOp function) {
    if (function.getKind() == FunctionKind::Body)
      return -1;
    return function.getKind() == FunctionKind::Init ? INT_MAX
                                                    : static_cast<int>(function.getKind());
  };
  llvm::stable_sort(functions, [&](FunctionOp a, FunctionOp b) { return rank(a) < rank(b); });
  Assigner assigner(module, settings.machine);
  for (FunctionOp function : functions)
    assigner.run(function);
  return success();
}

} // namespace tinyc::compiler
