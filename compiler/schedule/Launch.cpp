#include "compiler/schedule/Launch.h"

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Partials.h"
#include "compiler/nest/Strides.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

/// The axis that `loop` walks from end to end, alone, if it moves along no other.
std::optional<unsigned> axisWalked(const Access &access, unsigned loop, NestOp nest) {
  ArrayRef<AffineExpr> subscripts = access.map().getResults();
  const auto *own = llvm::find(subscripts, getAffineDimExpr(loop, nest.getContext()));
  const unsigned axis = own - subscripts.begin();
  if (own == subscripts.end() || tiny::shapeOf(access.tensor)[axis] != nest.getExtents()[loop] ||
      llvm::count_if(subscripts, [&](AffineExpr e) { return e.isFunctionOfDim(loop); }) > 1)
    return std::nullopt;
  return axis;
}

class Slicer {
public:
  Slicer(ArrayRef<Cut> cuts, Value slice) : cuts(cuts), slice(slice) {}

  /// `original` is the nest as the cuts know it.
  void narrowLoops(NestOp nest, Operation *original) const {
    SmallVector<int64_t> extents = nest.getExtents();
    SmallVector<AffineExpr> loops = BodyBuilder(nest).loops();
    for (auto [index, cut] : llvm::enumerate(cuts)) {
      const unsigned loop = cut.loops.at(original);
      extents[loop] /= cut.pieces;
      loops[loop] = loops[loop] + pieceOf(index, 0) * extents[loop];
    }
    resizeLoops(nest, extents, loops, slice);
  }

  void shrink(OpResult tensor) const {
    tiny::Shape shape(tiny::shapeOf(tensor));
    for (const Cut &cut : cuts)
      shape[cut.axes.at(tensor)] /= cut.pieces;
    auto rebase = [&](MappedOpInterface op) {
      const SmallVector<Value> symbols(op.getSymbols());
      auto subscripts = llvm::to_vector(op.getMap().getResults());
      for (auto [index, cut] : llvm::enumerate(cuts)) {
        const unsigned axis = cut.axes.at(tensor);
        subscripts[axis] =
            subscripts[axis] -
            pieceOf(index, llvm::find(symbols, slice) - symbols.begin()) * shape[axis];
      }
      setSubscripts(op, subscripts, symbols);
    };
    for (auto store : cast<NestOp>(tensor.getOwner()).getOps<StoreOp>())
      if (store.getTarget() == tensor.getResultNumber())
        rebase(store);
    for (Operation *load : tensor.getUsers())
      rebase(cast<MappedOpInterface>(load));
    tensor.setType(layOut(shape, tiny::elementOf(tensor), axesByStride(tensor.getType())));
  }

private:
  /// Which piece of a cut the slice lies in, with the slice as the symbol at `position`.
  AffineExpr pieceOf(size_t cut, unsigned position) const {
    AffineExpr piece = getAffineSymbolExpr(position, slice.getContext());
    int64_t later = 1;
    for (const Cut &each : cuts.drop_front(cut + 1))
      later *= each.pieces;
    return cut == 0 ? piece.floorDiv(later) : piece.floorDiv(later) % cuts[cut].pieces;
  }

  ArrayRef<Cut> cuts;
  Value slice;
};

/// Moves what depends on `launch`, from `first` on, to after it.
void sinkReaders(Operation *first, LaunchOp launch) {
  SetVector<Operation *> late;
  late.insert(launch);
  for (Operation *op = first; op != launch; op = op->getNextNode())
    if (llvm::any_of(producersOf(op), [&](Operation *from) { return late.contains(from); }))
      late.insert(op);
  for (auto [before, op] : llvm::zip(late, llvm::drop_begin(late)))
    op->moveAfter(before);
}

} // namespace

bool Cut::isSummed() const {
  return llvm::any_of(loops,
                      [](auto own) { return cast<NestOp>(own.first).isReducing(own.second); });
}

std::optional<Cut> cutAlong(ArrayRef<NestOp> nests, NestOp first, unsigned loop) {
  const DenseSet<Operation *> members(nests.begin(), nests.end());
  DenseMap<Value, SmallVector<Access>> passed;
  for (NestOp nest : nests)
    for (const Access &access : accessesOf(nest))
      if (members.contains(access.tensor.getDefiningOp()))
        passed[access.tensor].push_back(access);
  auto isPassed = [&](Value tensor) {
    return llvm::any_of(passed.lookup(tensor), std::mem_fn(&Access::isLoad));
  };

  Cut cut;
  cut.loops[first] = loop;
  for (SmallVector<NestOp> pending = {first}; !pending.empty();) {
    NestOp nest = pending.pop_back_val();
    for (const Access &access : accessesOf(nest)) {
      if (!isPassed(access.tensor))
        continue;
      const std::optional<unsigned> axis = axisWalked(access, cut.loops[nest], nest);
      if (!axis || cut.axes.try_emplace(access.tensor, *axis).first->second != *axis)
        return std::nullopt;
      for (const Access &other : passed[access.tensor]) {
        auto walker = dyn_cast<AffineDimExpr>(other.map().getResult(*axis));
        if (!walker)
          return std::nullopt;
        if (cut.loops.try_emplace(other.op->getParentOp(), walker.getPosition()).second)
          pending.push_back(cast<NestOp>(other.op->getParentOp()));
      }
    }
  }
  return cut.loops.size() == nests.size() ? std::optional(cut) : std::nullopt;
}

void launchInSlices(ArrayRef<NestOp> nests, ArrayRef<Cut> cuts, int64_t parts) {
  const int64_t rounds = cuts.back().pieces / parts;
  int64_t tasks = parts;
  for (const Cut &cut : cuts.drop_back())
    tasks *= cut.pieces;

  Region region;
  Block &body = region.emplaceBlock();
  Location location = nests.front()->getLoc();
  Type i64 = IntegerType::get(location.getContext(), 64);
  Value task = body.addArgument(i64, location), slice = body.addArgument(i64, location);
  const Slicer slicer(cuts, slice);

  SmallVector<NestOp> members;
  for (NestOp original : nests) {
    const bool isSum = original.isReducing(cuts.back().loops.at(original));
    NestOp nest = members.emplace_back(isSum ? storePartials(original, parts) : original);
    slicer.narrowLoops(nest, original);
    if (!isSum)
      continue;
    AffineExpr own = getAffineSymbolExpr(0, location.getContext());
    selectPart(nest, parts == tasks ? own : own % parts, task);
    if (rounds > 1)
      for (auto store : nest.getOps<StoreOp>())
        store.setOnto(combinerOf(store.getValue().getDefiningOp()));
  }
  OpBuilder builder(members.back()->getNextNode());
  Operation *previous = members.front()->getPrevNode();
  for (NestOp nest : members)
    nest->moveBefore(&body, body.end());

  auto isOutside = [&](OpOperand &use) { return !body.findAncestorOpInBlock(*use.getOwner()); };
  SmallVector<Value> yielded;
  for (NestOp nest : members)
    for (OpResult result : nest.getResults()) {
      // The backward pass computes a marked block again from what enters it.
      auto entersBlock = [&](Operation *user) {
        const std::optional<int64_t> block = tiny::recomputedBlockOf(user->getParentOp());
        return block && tiny::isForward(user->getParentOp()) &&
               block != tiny::recomputedBlockOf(nest);
      };
      if (llvm::any_of(result.getUses(), isOutside) || llvm::any_of(result.getUsers(), entersBlock))
        yielded.push_back(result);
      else
        slicer.shrink(result);
    }
  auto launch = LaunchOp::create(builder, location, ValueRange(yielded).getTypes(), tasks, rounds);
  launch.getRegion().takeBody(region);
  for (auto [inner, outer] : llvm::zip(yielded, launch.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  builder.setInsertionPointToEnd(&body);
  YieldOp::create(builder, location, yielded);
  sinkReaders(previous ? previous->getNextNode() : &launch->getBlock()->front(), launch);
}

} // namespace tinyc::compiler
