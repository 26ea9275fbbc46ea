#pragma once

#include "compiler/Manifest.h"
#include "compiler/targets/gpu/Target.h"

namespace tinyc::compiler::gpu {

/// Lays out a launch's table of addresses, and emits the loads from it. A kernel asks for every
/// address before it branches.
class Arguments {
public:
  Arguments(Builder &b, const Target &target, Value table) : b(b), target(target), table(table) {}

  Value addressOf(Value tensor);
  /// Of the field at `offset` in `abi::GpuControl`.
  Value controlField(size_t offset);

  std::vector<Manifest::Argument> list;

private:
  Value addressOf(Manifest::Argument argument);

  Builder &b;
  const Target &target;
  Value table;
  Values addresses;
};

} // namespace tinyc::compiler::gpu
