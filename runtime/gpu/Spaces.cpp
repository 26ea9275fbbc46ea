#include "runtime/gpu/Spaces.h"

#include <algorithm>

namespace tinyc::runtime {

bool Spaces::plan(abi::Space space, DeviceSpace &memory) const {
  Buffer<abi::Extent> tensors;
  bool complete = true;
  for (const abi::Argument &argument : code.arguments)
    if (argument.space == space)
      complete &= tensors.push(argument.extent);
  if (space == abi::State)
    for (const abi::Placement &placement : program.placements)
      complete &= tensors.push(placement.extent) &&
                  (!placement.backupOffset ||
                   tensors.push({placement.backupOffset, placement.extent.bytes}));
  return complete && memory.plan(tensors);
}

tinyc_status Spaces::allocate(int64_t otherBytes) {
  if (!addresses.resize(code.arguments.count) || !plan(abi::State, state) ||
      !plan(abi::Workspace, workspace) || !plan(abi::Constants, constants))
    return gpu.error.outOfMemory();
  const int64_t headerBytes = alignUp(tablesOffset + code.arguments.count * addressBytes);
  const int64_t needed =
      state.bytes() + workspace.bytes() + constants.bytes() + headerBytes + otherBytes;
  int64_t available = 0;
  TINYC_TRY(gpu.countFreeBytes(available));
  if (needed > available)
    return gpu.error.fail(TINYC_ERROR_RESOURCES,
                          "the model needs %jd MiB of device memory, and %jd MiB are free; "
                          "compile it with a smaller batch",
                          mebibytes(needed), available >> 20);
  for (DeviceSpace *space : {&state, &workspace, &constants})
    TINYC_TRY(space->allocate());
  return header.allocate(headerBytes, Gpu::Memory::Device);
}

tinyc_status Spaces::uploadConstants() {
  Buffer<int64_t> sent;
  for (const auto &[space, extent] : code.arguments) {
    if (space != abi::Constants || std::find(sent.begin(), sent.end(), extent.offset) != sent.end())
      continue;
    if (!sent.push(extent.offset))
      return gpu.error.outOfMemory();
    TINYC_TRY(staging.upload(static_cast<const char *>(program.constants) + extent.offset,
                             constants.find(extent.offset), extent.bytes));
  }
  return TINYC_OK;
}

tinyc_status Spaces::uploadAddresses(int64_t first, int64_t count) {
  return staging.upload(&addresses[first], header.at(tablesOffset + first * addressBytes),
                        count * addressBytes);
}

tinyc_status Spaces::initialize() {
  TINYC_TRY(state.zero());
  TINYC_TRY(uploadConstants());
  const DeviceSpace *spaces[] = {nullptr, &state, &workspace, &constants};
  for (int64_t i = 0; i < addresses.size(); ++i) {
    const auto &[space, extent] = code.arguments[i];
    if (space == abi::ControlBlock)
      addresses[i] = control().address();
    else if (space < abi::FirstInput)
      addresses[i] = spaces[space]->find(extent.offset).address();
  }
  return uploadAddresses(0, addresses.size());
}

tinyc_status Spaces::pointAtInputs(const abi::Routine &routine, const Block *blocks) {
  int64_t first = addresses.size(), end = 0;
  for (int64_t i = routine.firstArgument; i < routine.firstArgument + routine.argumentCount; ++i) {
    const int64_t input = code.arguments[i].space - abi::FirstInput;
    if (input < 0 || addresses[i] == blocks[input].address)
      continue;
    addresses[i] = blocks[input].address;
    first = std::min(first, i);
    end = i + 1;
  }
  return end ? uploadAddresses(first, end - first) : TINYC_OK;
}

} // namespace tinyc::runtime
