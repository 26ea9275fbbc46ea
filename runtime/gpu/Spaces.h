#pragma once

#include "runtime/gpu/DeviceSpace.h"
#include "runtime/gpu/Staging.h"

namespace tinyc::runtime {

/// A program's spaces in the device's memory, and the tables by which kernels find their tensors.
class Spaces {
public:
  Spaces(Gpu &gpu, Staging &staging, const abi::Program &program)
      : state(gpu), workspace(gpu), gpu(gpu), staging(staging), program(program),
        code(*program.gpu), constants(gpu), header(gpu) {}

  /// Fails before it takes any unless `otherBytes` more of the device's memory are free too.
  tinyc_status allocate(int64_t otherBytes);
  /// Zeroes the state, and sends the constants and the tables.
  tinyc_status initialize();
  /// Points a function at a block per input. It sends what changes, which as a rule is nothing.
  tinyc_status pointAtInputs(const abi::Routine &routine, const Block *blocks);

  /// That of the `abi::GpuControl`.
  Place control() const { return header.at(0); }
  uint64_t tables() const { return header.at(tablesOffset).address(); }

  DeviceSpace state, workspace;

private:
  static constexpr int64_t tablesOffset = alignUp(sizeof(abi::GpuControl));
  static constexpr int64_t addressBytes = sizeof(uint64_t);

  bool plan(abi::Space space, DeviceSpace &memory) const;
  tinyc_status uploadConstants();
  tinyc_status uploadAddresses(int64_t first, int64_t count);

  Gpu &gpu;
  Staging &staging;
  const abi::Program &program;
  const abi::GpuProgram &code;
  DeviceSpace constants;
  /// The control block, then the tables.
  OwnedBlock header;
  /// What the tables hold: one for each of the program's arguments.
  Buffer<uint64_t> addresses;
};

} // namespace tinyc::runtime
