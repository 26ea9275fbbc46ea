#pragma once

#include "compiler/Manifest.h"
#include "compiler/targets/gpu/emit/Target.h"

namespace tinyc::compiler::gpu {

/// The accesses of a nest or a launch that go to memory.
SmallVector<Access> memoryAccessesOf(Operation *kernel);

/// The table of addresses that a nest or a launch needs.
std::vector<Manifest::Argument> tableOf(Operation *kernel);

/// Emits the loads from a table of addresses, and adds to it what it lacks. A kernel asks for every
/// address before it branches.
class Arguments {
public:
  Arguments(Builder &b, const Target &target, Value table,
            std::vector<Manifest::Argument> list = {})
      : list(std::move(list)), b(b), target(target), table(table) {}

  Value addressOf(Value tensor);
  /// Of the field at `offset` in `abi::GpuControl`.
  Value controlField(size_t offset);

  std::vector<Manifest::Argument> list;

private:
  Value addressOf(Manifest::Argument argument);

  Builder &b;
  const Target &target;
  Value table;
  DenseMap<int64_t, Value> addresses;
};

} // namespace tinyc::compiler::gpu
