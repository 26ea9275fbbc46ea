#include "runtime/gpu/DeviceSpace.h"

#include <algorithm>

namespace tinyc::runtime {

bool DeviceSpace::plan(Buffer<abi::Extent> &tensors) {
  // Of those that start together, the longest decides on the window.
  tensors.sort([](abi::Extent a, abi::Extent b) {
    return a.offset != b.offset ? a.offset < b.offset : a.bytes > b.bytes;
  });
  for (const abi::Extent tensor : tensors) {
    const int64_t end = alignUp(tensor.offset + tensor.bytes);
    const bool fits = windows.size() && end - windows.end()[-1].offset <= gpu.allocationLimit;
    if (!fits && !windows.push({tensor.offset, abi::alignment}))
      return false;
    abi::Extent &window = windows.end()[-1];
    window.bytes = std::max(window.bytes, end - window.offset);
  }
  return blocks.resize(windows.size());
}

int64_t DeviceSpace::bytes() const {
  int64_t total = 0;
  for (const abi::Extent window : windows)
    total += window.bytes;
  return total;
}

tinyc_status DeviceSpace::allocate() {
  for (int64_t i = 0; i < windows.size(); ++i)
    TINYC_TRY(gpu.allocate(windows[i].bytes, Gpu::Memory::Device, blocks[i]));
  return TINYC_OK;
}

tinyc_status DeviceSpace::zero() {
  for (const Block &block : blocks)
    TINYC_TRY(gpu.zero({&block, 0}, block.bytes));
  return TINYC_OK;
}

Place DeviceSpace::find(int64_t offset) const {
  int64_t window = windows.size() - 1;
  while (windows[window].offset > offset)
    --window;
  return {&blocks[window], offset - windows[window].offset};
}

} // namespace tinyc::runtime
