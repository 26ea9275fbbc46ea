#include "compiler/targets/gpu/emit/Arguments.h"

#include "compiler/memory/Places.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/targets/common/RuntimePlace.h"

namespace tinyc::compiler::gpu {

static Manifest::Argument argumentFor(Value tensor) {
  const auto [space, offset] = runtimePlaceOf(tensor);
  if (space == abi::ControlBlock)
    return {space};
  return {space, offset, space < abi::FirstInput ? kernel::bytesOf(tensor.getType()) : 0};
}

static int64_t findOrAdd(std::vector<Manifest::Argument> &table, Manifest::Argument argument) {
  const int64_t index =
      llvm::find_if(table,
                    [&](const Manifest::Argument &known) {
                      return known.space == argument.space && known.offset == argument.offset;
                    }) -
      table.begin();
  if (index == std::ssize(table))
    table.push_back(argument);
  return index;
}

/// What passes between the nests of a launch stays in registers.
SmallVector<Access> memoryAccessesOf(Operation *kernel) {
  SmallVector<Access> accesses;
  kernel->walk([&](kernel::NestOp nest) {
    for (const Access &access : accessesOf(nest)) {
      const kernel::PlaceAttr place = placeOf(access.tensor);
      if (!(place && place.getSpace() == kernel::Space::Scratch) &&
          !(access.isLoad() && kernel->isAncestor(access.tensor.getDefiningOp())))
        accesses.push_back(access);
    }
  });
  return accesses;
}

std::vector<Manifest::Argument> tableOf(Operation *kernel) {
  std::vector<Manifest::Argument> table;
  for (const Access &access : memoryAccessesOf(kernel))
    findOrAdd(table, argumentFor(access.tensor));
  if (writesState(kernel))
    findOrAdd(table, {abi::ControlBlock});
  return table;
}

Value Arguments::addressOf(Manifest::Argument argument) {
  const int64_t index = findOrAdd(list, argument);
  Value &address = addresses[index];
  if (!address) {
    Value entry = b.createOrFold<arith::AddIOp>(table, b.i64(index * int64_t{sizeof(uint64_t)}));
    address = target.load(b, b.getI64Type(), entry);
  }
  return address;
}

Value Arguments::controlField(size_t offset) {
  Value block = addressOf({abi::ControlBlock});
  return b.createOrFold<arith::AddIOp>(block, b.i64(static_cast<int64_t>(offset)));
}

Value Arguments::addressOf(Value tensor) {
  const auto [space, offset] = runtimePlaceOf(tensor);
  return space == abi::ControlBlock ? controlField(offset) : addressOf(argumentFor(tensor));
}

} // namespace tinyc::compiler::gpu
