// This is fusion by tiling: it joins nests that no single loop body could, such as a Winograd
// convolution's transforms and product, or attention's two products and its softmax. A tensor that
// is read only within its group shrinks to one slice, and never reaches memory. A sum over the
// rows is gathered per task, and combined after the launch.

#include "compiler/schedule/GroupCosts.h"
#include "compiler/schedule/Partials.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static void sliceLoop(NestOp nest, unsigned loop, int64_t slices, Value slice) {
  BodyBuilder b(nest);
  SmallVector<int64_t> extents = nest.getExtents();
  SmallVector<AffineExpr> loops = b.loops();
  extents[loop] /= slices;
  loops[loop] = loops[loop] + b.getAffineSymbolExpr(0) * extents[loop];
  const size_t parallel = nest.getParallel().size();
  changeLoops(nest, ArrayRef(extents).take_front(parallel), ArrayRef(extents).drop_front(parallel),
              loops, slice);
}

static void shrinkToSlice(OpResult tensor, unsigned axis, int64_t slices, Value slice) {
  tiny::Shape shape(tiny::shapeOf(tensor));
  shape[axis] /= slices;
  auto rebase = [&](MappedOpInterface op) {
    SmallVector<Value> symbols(op.getSymbols());
    AffineExpr own =
        getAffineSymbolExpr(llvm::find(symbols, slice) - symbols.begin(), tensor.getContext());
    auto subscripts = llvm::to_vector(op.getMap().getResults());
    subscripts[axis] = subscripts[axis] - own * shape[axis];
    setSubscripts(op, subscripts, symbols);
  };
  for (auto store : cast<NestOp>(tensor.getOwner()).getOps<StoreOp>())
    if (store.getTarget() == tensor.getResultNumber())
      rebase(store);
  for (Operation *load : tensor.getUsers())
    rebase(cast<MappedOpInterface>(load));
  tensor.setType(layOut(shape, tiny::elementOf(tensor), axesByStride(tensor.getType())));
}

static void launch(MutableArrayRef<RowNest> members, const Group &group,
                   const DenseMap<Value, unsigned> &axes) {
  Region region;
  Block &body = region.emplaceBlock();
  Location location = members.front().nest.getLoc();
  Type i64 = IntegerType::get(location.getContext(), 64);
  Value task = body.addArgument(i64, location), slice = body.addArgument(i64, location);

  for (RowNest &member : members) {
    const bool reducesRows = member.reducesRows();
    if (reducesRows)
      member.nest = storePartials(member.nest, group.tasks);
    sliceLoop(member.nest, member.loop, group.slices, slice);
    if (!reducesRows)
      continue;
    selectPart(member.nest, getAffineSymbolExpr(0, location.getContext()), task);
    if (group.tasks < group.slices)
      for (auto store : member.nest.getOps<StoreOp>())
        store.setOnto(combinerOf(store.getValue().getDefiningOp()));
  }
  OpBuilder builder(members.back().nest->getNextNode());
  for (RowNest &member : members)
    member.nest->moveBefore(&body, body.end());

  auto isOutside = [&](OpOperand &use) { return !body.findAncestorOpInBlock(*use.getOwner()); };
  SmallVector<Value> yielded;
  for (RowNest &member : members)
    for (OpResult result : member.nest.getResults()) {
      if (llvm::any_of(result.getUses(), isOutside))
        yielded.push_back(result);
      else
        shrinkToSlice(result, axes.at(result), group.slices, slice);
    }
  auto launch = LaunchOp::create(builder, location, ValueRange(yielded).getTypes(), group.tasks,
                                 group.slices / group.tasks);
  launch.getRegion().takeBody(region);
  for (auto [inner, outer] : llvm::zip(yielded, launch.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  builder.setInsertionPointToEnd(&body);
  YieldOp::create(builder, location, yielded);
}

LogicalResult groupNests(tiny::FunctionOp function, const Settings &settings) {
  RowNests rows(function, /*largestSum=*/settings.machine.cacheBytes / 2);
  for (const Group &group : chooseGroups(rows.nests, function.getBatch(), settings.machine))
    launch(MutableArrayRef(rows.nests).slice(group.first, group.end - group.first), group,
           rows.axes);
  restoreOrder(function);
  return success();
}

} // namespace tinyc::compiler
