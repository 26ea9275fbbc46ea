#include "compiler/targets/gpu/Arguments.h"

#include "compiler/targets/common/RuntimePlace.h"
#include "runtime/Abi.h"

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
  const auto [space, offset] = runtimePlaceOf(tensor);
  if (space == abi::ControlBlock)
    return controlField(offset);
  return addressOf(
      {space, offset, space < abi::FirstInput ? kernel::bytesOf(tensor.getType()) : 0});
}

} // namespace tinyc::compiler::gpu
