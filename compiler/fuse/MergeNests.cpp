// A guest nest joins a host that precedes it in one of two ways. As an epilogue, it takes each
// element from the host's registers: a bias and an activation join a product, and an update joins
// its gradient. As a sibling, a reduction shares the host's pass over a tensor.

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

/// Moves what `guest` reads, besides `host`'s results, before `host`. Only small nests may move,
/// and none that depends on `host`.
LogicalResult hoistOperands(NestOp guest, NestOp host) {
  SetVector<Operation *> late;
  late.insert(guest);
  for (size_t next = 0; next < late.size(); ++next)
    for (Value tensor : operandsOf(late[next])) {
      Operation *producer = tensor.getDefiningOp();
      if (producer->isBeforeInBlock(host) || (producer == host && next == 0))
        continue;
      if (producer == host || !isa<NestOp>(producer) || !isSmall(producer))
        return failure();
      late.insert(producer);
    }
  SmallVector<Operation *> moving(llvm::drop_begin(late));
  llvm::sort(moving, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : moving)
    op->moveBefore(host);
  return success();
}

/// One run of a guest's body inside its host.
struct Instance {
  SmallVector<AffineExpr> loops;
  /// The guest's loads of the host's results, and the values that the host stores there.
  SmallVector<std::pair<Value, Value>> forwarded;
};

NestOp merge(NestOp host, NestOp guest, ArrayRef<Instance> instances) {
  const unsigned first = host.getNumResults();
  host = addResults(host, guest.getResultTypes());
  BodyBuilder b(host);
  for (const Instance &instance : instances) {
    Transplant transplant(b, instance.loops);
    for (auto [load, value] : instance.forwarded)
      transplant.map(load, value);
    for (auto store : guest.getOps<StoreOp>())
      cast<StoreOp>(transplant.copy(store.getOperation())).setTarget(first + store.getTarget());
  }
  replace(guest, host.getResults().drop_front(first));
  tidy(host);
  return dropUnusedResults(host);
}

/// One instance per store of the tensor that `anchor` reads, if `guest` reads each element of it
/// once, and nothing of the host's that is not at hand at that point.
std::optional<SmallVector<Instance>> asEpilogue(NestOp guest, LoadOp anchor, NestOp host) {
  auto storesOf = [&](Value tensor) {
    return llvm::make_filter_range(host.getOps<StoreOp>(), [=](StoreOp store) mutable {
      return host.getResult(store.getTarget()) == tensor;
    });
  };
  SmallVector<Instance> instances;
  for (StoreOp store : storesOf(anchor.getTensor())) {
    auto loops = invert(guest, anchor.getMap(), anchor.getTensor().getType().getShape(),
                        store.getMap().getResults());
    if (!loops)
      return std::nullopt;
    Instance &instance = instances.emplace_back(Instance{*loops, {}});
    for (auto load : guest.getOps<LoadOp>()) {
      if (load.getTensor().getDefiningOp() != host)
        continue;
      if (!load.getSymbols().empty())
        return std::nullopt;
      AffineMap element =
          simplify(load.getMap().replaceDimsAndSymbols(*loops, {}, host.getNumLoops(), 0),
                   host.getExtents());
      auto stores = storesOf(load.getTensor());
      auto same = llvm::find_if(stores, [&](StoreOp other) { return other.getMap() == element; });
      if (same == stores.end())
        return std::nullopt;
      instance.forwarded.emplace_back(load, (*same).getValue());
    }
  }
  const size_t size = host.getBody()->getOperations().size() * (instances.size() == 1) +
                      guest.getBody()->getOperations().size() * instances.size();
  if (instances.empty() || size > largestEpilogue)
    return std::nullopt;
  return instances;
}

class Merger {
public:
  explicit Merger(tiny::FunctionOp function) : loss(lossOf(function)) {}

  /// Gives the merged nest, or null if `guest` stays.
  NestOp mergeAsEpilogue(NestOp guest) {
    SmallVector<LoadOp> anchors;
    for (auto load : guest.getOps<LoadOp>())
      if (load.getTensor().getDefiningOp<NestOp>() &&
          tiny::sizeOf(load.getTensor()) >= productOf(guest.getParallel()))
        anchors.push_back(load);
    auto producer = [](LoadOp load) { return load.getTensor().getDefiningOp<NestOp>(); };
    if (anchors.empty())
      return {};
    LoadOp latest = *llvm::max_element(
        anchors, [&](LoadOp a, LoadOp b) { return producer(a)->isBeforeInBlock(producer(b)); });
    NestOp host = producer(latest);
    if (writesState(guest) && isInForwardPass(host))
      return {};
    auto instances = asEpilogue(guest, latest, host);
    if (!instances || failed(hoistOperands(guest, host)))
      return {};
    return merge(host, guest, *instances);
  }

  NestOp mergeAsSibling(NestOp guest) {
    if (isContraction(guest) || isScatter(guest) || writesState(guest))
      return {};
    for (const Access &access : accessesOf(guest)) {
      if (!access.isLoad() || !tiny::tensorType(access.tensor).hasStaticShape() ||
          tiny::sizeOf(access.tensor) <= productOf(guest.getParallel()))
        continue;
      for (Operation *user : access.tensor.getUsers()) {
        auto load = dyn_cast<LoadOp>(user);
        NestOp host = load ? load.getParentOp() : NestOp();
        if (host && load.getMap() == access.map() && areSiblings(host, guest) &&
            succeeded(hoistOperands(guest, host)))
          return merge(host, guest, Instance{BodyBuilder(host).loops(), {}});
      }
    }
    return {};
  }

private:
  bool isInForwardPass(NestOp nest) {
    return loss && !loss.getValue().getDefiningOp()->isBeforeInBlock(nest);
  }

  static bool areSiblings(NestOp host, NestOp guest) {
    return host->isBeforeInBlock(guest) && host.getParallel() == guest.getParallel() &&
           host.getReducing() == guest.getReducing() && !isContraction(host) && !isScatter(host) &&
           !writesState(host) &&
           reductionsOf(host).size() + reductionsOf(guest).size() <= mostAccumulators &&
           llvm::none_of(operandsOf(guest), [&](Value v) { return v.getDefiningOp() == host; });
  }

  /// Merging replaces the turning point, so it is found anew from here.
  tiny::ResultOp loss;
};

} // namespace

LogicalResult mergeNests(tiny::FunctionOp function, const Settings &) {
  Merger merger(function);
  // A merge replaces only the nest in hand and an earlier one, which may then merge in its turn.
  for (NestOp nest : opsOf<NestOp>(function))
    while (nest)
      nest = isElementwise(nest) ? merger.mergeAsEpilogue(nest) : merger.mergeAsSibling(nest);
  return success();
}

} // namespace tinyc::compiler
