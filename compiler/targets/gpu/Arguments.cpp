#include "compiler/targets/gpu/Arguments.h"

#include "compiler/memory/Places.h"
#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

Value Arguments::addressOf(Manifest::Argument argument) {
  for (auto [known, address] : llvm::zip(list, addresses))
    if (known.space == argument.space && known.offset == argument.offset)
      return address;
  Value entry =
      b.createOrFold<arith::AddIOp>(table, b.i64(std::ssize(list) * int64_t{sizeof(uint64_t)}));
  list.push_back(argument);
  return addresses.emplace_back(target.load(b, b.getI64Type(), entry));
}

Value Arguments::controlField(size_t offset) {
  Value block = addressOf({abi::ControlBlock});
  return b.createOrFold<arith::AddIOp>(block, b.i64(static_cast<int64_t>(offset)));
}

Value Arguments::addressOf(Value tensor) {
  if (auto control = tensor.getDefiningOp<tiny::ControlOp>())
    return controlField(sizeof(int64_t) * llvm::to_underlying(control.getValue()));
  if (auto rows = tensor.getDefiningOp<tiny::RowsOp>()) {
    auto sources = model.getOps<tiny::SourceOp>();
    auto own = llvm::find_if(sources, [&](tiny::SourceOp source) {
      return source.getInputName() == rows.getInputName();
    });
    return addressOf({abi::FirstInput + std::distance(sources.begin(), own)});
  }
  PlaceAttr place = placeOf(tensor);
  const abi::Space space = place.getSpace() == Space::State       ? abi::State
                           : place.getSpace() == Space::Workspace ? abi::Workspace
                                                                  : abi::Constants;
  return addressOf({space, place.getOffset(), bytesOf(tensor.getType())});
}

} // namespace tinyc::compiler::gpu
