// A nest joins an earlier one in one of two ways. As an epilogue, it takes each
// element from its producer's registers: a bias and an activation join a product, and an update
// joins its gradient. As a sibling, a reduction shares the other's pass over a tensor.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

constexpr size_t largestEpilogue = 400, mostAccumulators = 6;

/// A nest that costs next to no memory wherever it runs.
bool isSmall(Operation *op) {
  constexpr int64_t smallBytes = 16 << 10;
  return llvm::all_of(op->getResultTypes(), [](Type type) { return bytesOf(type) <= smallBytes; });
}

/// Moves what `later` reads, besides `earlier`'s results, before `earlier`. Only small nests may
/// move, and none that depends on `earlier`.
LogicalResult hoistOperands(NestOp later, NestOp earlier) {
  SetVector<Operation *> pending;
  pending.insert(later);
  for (size_t next = 0; next < pending.size(); ++next)
    for (Value tensor : operandsOf(pending[next])) {
      Operation *producer = tensor.getDefiningOp();
      if (producer->isBeforeInBlock(earlier) || (producer == earlier && next == 0))
        continue;
      if (producer == earlier || !isa<NestOp>(producer) || !isSmall(producer))
        return failure();
      pending.insert(producer);
    }
  SmallVector<Operation *> moving(llvm::drop_begin(pending));
  llvm::sort(moving, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : moving)
    op->moveBefore(earlier);
  return success();
}

/// One run of the later nest's body inside the earlier.
struct Instance {
  SmallVector<AffineExpr> loops;
  /// Its loads of the earlier nest's results, and the values that that one stores there.
  SmallVector<std::pair<Value, Value>> forwarded;
};

NestOp merge(NestOp earlier, NestOp later, ArrayRef<Instance> instances) {
  const unsigned first = earlier.getNumResults();
  earlier = addResults(earlier, later.getResultTypes());
  BodyBuilder b(earlier);
  for (const Instance &instance : instances) {
    Transplant transplant(b, instance.loops);
    for (auto [load, value] : instance.forwarded)
      transplant.map(load, value);
    for (auto store : later.getOps<StoreOp>())
      cast<StoreOp>(transplant.copy(store.getOperation())).setTarget(first + store.getTarget());
  }
  replace(later, earlier.getResults().drop_front(first));
  tidy(earlier);
  return dropUnusedResults(earlier);
}

/// One instance per store of the tensor that `anchor` reads, if `later` reads each element of it
/// once, and no result of `earlier` that is not at hand at that point.
std::optional<SmallVector<Instance>> asEpilogue(NestOp later, LoadOp anchor, NestOp earlier) {
  auto storesOf = [&](Value tensor) {
    return llvm::make_filter_range(earlier.getOps<StoreOp>(), [=](StoreOp store) mutable {
      return earlier.getResult(store.getTarget()) == tensor;
    });
  };
  SmallVector<Instance> instances;
  for (StoreOp store : storesOf(anchor.getTensor())) {
    auto loops = invert(later, anchor.getMap(), anchor.getTensor().getType().getShape(),
                        store.getMap().getResults());
    if (!loops)
      return std::nullopt;
    Instance &instance = instances.emplace_back(Instance{*loops, {}});
    for (auto load : later.getOps<LoadOp>()) {
      if (load.getTensor().getDefiningOp() != earlier)
        continue;
      if (!load.getSymbols().empty())
        return std::nullopt;
      AffineMap element =
          simplify(load.getMap().replaceDimsAndSymbols(*loops, {}, earlier.getNumLoops(), 0),
                   earlier.getExtents());
      auto stores = storesOf(load.getTensor());
      auto same = llvm::find_if(stores, [&](StoreOp other) { return other.getMap() == element; });
      if (same == stores.end())
        return std::nullopt;
      instance.forwarded.emplace_back(load, (*same).getValue());
    }
  }
  const size_t size = earlier.getBody()->getOperations().size() * (instances.size() == 1) +
                      later.getBody()->getOperations().size() * instances.size();
  if (instances.empty() || size > largestEpilogue)
    return std::nullopt;
  return instances;
}

class Merger {
public:
  explicit Merger(tiny::FunctionOp function) : canFail(lossOf(function)) {}

  /// Gives the merged nest, or null if `later` stays.
  NestOp mergeAsEpilogue(NestOp later) {
    SmallVector<LoadOp> anchors;
    for (auto load : later.getOps<LoadOp>())
      if (load.getTensor().getDefiningOp<NestOp>() &&
          tiny::sizeOf(load.getTensor()) >= productOf(later.getParallel()))
        anchors.push_back(load);
    auto producer = [](LoadOp load) { return load.getTensor().getDefiningOp<NestOp>(); };
    if (anchors.empty())
      return {};
    LoadOp latest = *llvm::max_element(
        anchors, [&](LoadOp a, LoadOp b) { return producer(a)->isBeforeInBlock(producer(b)); });
    NestOp earlier = producer(latest);
    if (later.getInPlace() || (canFail && writesState(later) && tiny::isForward(earlier)))
      return {};
    auto instances = asEpilogue(later, latest, earlier);
    if (!instances || failed(hoistOperands(later, earlier)))
      return {};
    return merge(earlier, later, *instances);
  }

  NestOp mergeAsSibling(NestOp later) {
    if (isContraction(later) || isScatter(later) || writesState(later))
      return {};
    for (const Access &access : accessesOf(later)) {
      if (!access.isLoad() || !tiny::tensorType(access.tensor).hasStaticShape() ||
          tiny::sizeOf(access.tensor) <= productOf(later.getParallel()))
        continue;
      for (Operation *user : access.tensor.getUsers()) {
        auto load = dyn_cast<LoadOp>(user);
        NestOp earlier = load ? load.getParentOp() : NestOp();
        if (earlier && load.getMap() == access.map() && areSiblings(earlier, later) &&
            succeeded(hoistOperands(later, earlier)))
          return merge(earlier, later, Instance{BodyBuilder(earlier).loops(), {}});
      }
    }
    return {};
  }

private:
  static bool areSiblings(NestOp earlier, NestOp later) {
    return earlier->isBeforeInBlock(later) && earlier.getParallel() == later.getParallel() &&
           earlier.getReducing() == later.getReducing() && !isContraction(earlier) &&
           !isScatter(earlier) && !writesState(earlier) &&
           reductionsOf(earlier).size() + reductionsOf(later).size() <= mostAccumulators &&
           llvm::none_of(operandsOf(later), [&](Value v) { return v.getDefiningOp() == earlier; });
  }

  /// If so, state must not change before the forward pass has given the loss.
  bool canFail;
};

} // namespace

LogicalResult mergeNests(tiny::FunctionOp function, const Settings &) {
  Merger merger(function);
  // A merge replaces only the nest in hand and an earlier one, which may then merge again.
  for (NestOp nest : opsOf<NestOp>(function))
    while (nest)
      nest = isElementwise(nest) ? merger.mergeAsEpilogue(nest) : merger.mergeAsSibling(nest);
  return success();
}

} // namespace tinyc::compiler
