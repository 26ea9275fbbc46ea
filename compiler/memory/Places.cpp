#include "compiler/memory/Places.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

PlaceAttr placeOf(Value tensor) {
  tensor = originOf(tensor);
  const unsigned index = cast<OpResult>(tensor).getResultNumber();
  if (auto nest = tensor.getDefiningOp<NestOp>())
    return cast<PlaceAttr>((*nest.getPlaces())[index]);
  if (auto wait = tensor.getDefiningOp<WaitAllReduceOp>())
    return cast<PlaceAttr>((*wait.getPlaces())[index]);
  if (auto repeat = tensor.getDefiningOp<tiny::RepeatOp>())
    return cast<PlaceAttr>(repeat->getAttrOfType<ArrayAttr>(placeName)[index]);
  return tensor.getDefiningOp()->getAttrOfType<PlaceAttr>(placeName);
}

const void *storageOf(Value value) {
  PlaceAttr place = isa<TensorType>(value.getType()) ? placeOf(value) : PlaceAttr();
  return place ? place.getAsOpaquePointer() : value.getAsOpaquePointer();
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
    if (auto repeat = dyn_cast<tiny::RepeatOp>(op))
      extent = std::max(extent, extentOf(repeat.getBodyFunction(), space));
    for (Value result : op->getResults())
      reach(placeOf(result), result.getType());
    return isa<NestOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return llvm::alignTo(extent, abi::alignment);
}

int64_t trafficOf(Operation *kernel) {
  DenseMap<Value, int64_t> touched;
  kernel->walk([&](NestOp nest) {
    for (const Access &access : accessesOf(nest))
      if (PlaceAttr place = placeOf(access.tensor); !place || place.getSpace() != Space::Scratch)
        // A scatter first fills all of its result.
        touched[access.tensor] += isa<ScatterOp>(access.op) ? bytesOf(access.tensor.getType())
                                                            : runsOf(nest) * access.bytes();
  });
  int64_t total = 0;
  for (auto [tensor, bytes] : touched)
    total += placeOf(tensor) ? std::min(bytes, bytesOf(tensor.getType())) : bytes;
  return total;
}

} // namespace tinyc::compiler
