#include "compiler/targets/cpu/Epilogue.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {

int64_t vectorsAtOnce(NestOp nest) { return hasPolynomial(nest) ? 4 : 1; }

void emitStores(CodeBuilder &b, const NestContext &context, const Window &window,
                ArrayRef<Value> sums, Value isFirstRound) {
  NestOp nest = context.nest;
  const SmallVector<Operation *> reductions = reductionsOf(nest);
  const DenseSet<Operation *> reducingOps = reducingOpsOf(nest);
  Tile tile(b, context, window.begin, window.height, window.width);
  auto emitStore = [&](StoreOp store, Tile::Cell cell) {
    Value value = tile.at(store.getValue(), cell);
    if (std::optional<Combiner> onto = store.getOnto())
      value = b.select(isFirstRound, value, b.combine(*onto, tile.read(store, cell), value));
    tile.write(store, cell, value);
  };

  const SmallVector<Tile::Cell> all = tile.cells();
  const size_t atOnce = vectorsAtOnce(nest);
  for (size_t first = 0; first < all.size(); first += atOnce) {
    ArrayRef<Tile::Cell> cells = ArrayRef(all).drop_front(first).take_front(atOnce);
    for (Tile::Cell cell : cells) {
      for (Operation *reduction : reductions)
        tile.define(reduction->getResult(0), cell, sums.consume_front());
      // State is updated in place, so all of it is read before any is written.
      if (atOnce > 1 || writesState(nest))
        for (auto store : nest.getOps<StoreOp>())
          tile.at(store.getValue(), cell);
    }
    for (Tile::Cell cell : cells)
      for (Operation &op : *nest.getBody()) {
        if (auto store = dyn_cast<StoreOp>(op))
          emitStore(store, cell);
        else if (!reducingOps.contains(&op))
          tile.at(op.getResult(0), cell);
      }
  }
}

} // namespace tinyc::compiler::cpu
