#include "compiler/memory/Places.h"

#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

PlaceAttr placeOf(Value tensor) {
  const unsigned index = cast<OpResult>(tensor).getResultNumber();
  if (auto launch = tensor.getDefiningOp<LaunchOp>())
    return placeOf(launch.getBody()->back().getOperand(index));
  if (auto nest = tensor.getDefiningOp<NestOp>())
    return cast<PlaceAttr>((*nest.getPlaces())[index]);
  if (auto wait = tensor.getDefiningOp<WaitAllReduceOp>())
    return cast<PlaceAttr>((*wait.getPlaces())[index]);
  return tensor.getDefiningOp()->getAttrOfType<PlaceAttr>(placeName);
}

int64_t extentOf(Operation *scope, Space space) {
  int64_t extent = 0;
  auto reach = [&](PlaceAttr place, Type type) {
    if (place && place.getSpace() == space)
      extent = std::max(extent, place.getOffset() + bytesOf(type));
  };
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto state = dyn_cast<tiny::StateOp>(op))
      reach(op->getAttrOfType<PlaceAttr>(placeName), state.getType());
    for (Value result : op->getResults())
      reach(placeOf(result), result.getType());
    return isa<NestOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return llvm::alignTo(extent, abi::alignment);
}

} // namespace tinyc::compiler
