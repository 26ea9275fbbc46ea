#include "compiler/targets/common/RuntimePlace.h"

#include "compiler/memory/Places.h"
#include "runtime/Abi.h"

using mlir::kernel::Space;

namespace tinyc::compiler {

static int64_t inputNumberOf(tiny::RowsOp rows) {
  auto sources = rows->getParentOfType<ModuleOp>().getOps<tiny::SourceOp>();
  auto isOwn = [&](tiny::SourceOp source) { return source.getInputName() == rows.getInputName(); };
  return std::distance(sources.begin(), llvm::find_if(sources, isOwn));
}

RuntimePlace runtimePlaceOf(Value tensor) {
  if (auto rows = tensor.getDefiningOp<tiny::RowsOp>())
    return {abi::FirstInput + inputNumberOf(rows), 0};
  if (auto control = tensor.getDefiningOp<tiny::ControlOp>())
    return {abi::ControlBlock, int64_t{sizeof(int64_t)} * llvm::to_underlying(control.getValue())};
  const kernel::PlaceAttr place = placeOf(tensor);
  switch (place.getSpace()) {
  case Space::State:
    return {abi::State, place.getOffset()};
  case Space::Workspace:
    return {abi::Workspace, place.getOffset()};
  case Space::Constants:
    return {abi::Constants, place.getOffset()};
  case Space::Frozen:
    return {abi::Frozen, place.getOffset()};
  case Space::Scratch:
    break;
  }
  llvm_unreachable("scratch belongs to a thread");
}

} // namespace tinyc::compiler
