#include "runtime/gpu/HostReducer.h"

#include "runtime/gpu/DeviceSpace.h"

#include <algorithm>

namespace tinyc::runtime {

tinyc_status HostReducer::allocate(const abi::GpuProgram &code) {
  Buffer<int64_t> sizes;
  for (const abi::Function *function : code.functions) {
    if (!sizes.resize(std::max(sizes.size(), function->buckets.count)))
      return gpu.error.outOfMemory();
    for (int64_t i = 0; i < function->buckets.count; ++i)
      sizes[i] = std::max(sizes[i], function->buckets[i].bytes);
  }
  for (Blocks *side : {&sources, &targets}) {
    if (!side->resize(sizes.size()))
      return gpu.error.outOfMemory();
    for (int64_t i = 0; i < sizes.size(); ++i)
      TINYC_TRY(gpu.allocate(sizes[i], Gpu::Memory::Host, (*side)[i]));
  }
  return TINYC_OK;
}

void HostReducer::deallocate() {
  sources.deallocate();
  targets.deallocate();
}

tinyc_status HostReducer::sendWhatIsCopied() {
  const auto [bucket, bytes, copied] = std::exchange(unsent, {});
  if (!bytes)
    return ranks->advance(gpu.error);
  TINYC_TRY(gpu.wait(copied));
  return ranks->start(bucket, sources[bucket].host, targets[bucket].host, bytes, gpu.error);
}

tinyc_status HostReducer::exchange(const abi::Exchange &exchange, const abi::Bucket &bucket,
                                   const DeviceSpace &workspace) {
  Gpu::Ticket ticket = 0;
  TINYC_TRY(gpu.mark(ticket));
  TINYC_TRY(sendWhatIsCopied());

  const int64_t number = exchange.bucket;
  int64_t offset = 0;
  if (exchange.action == abi::Exchange::Start) {
    for (const int64_t bytes : bucket.parts) {
      TINYC_TRY(gpu.copy(workspace.find(bucket.source + offset), {&sources[number], offset}, bytes,
                         Gpu::Order::InTurn));
      offset += bytes;
    }
    unsent = {number, bucket.bytes, 0};
    return gpu.mark(unsent.copied);
  }
  TINYC_TRY(ranks->wait(number, gpu.error));
  for (const int64_t bytes : bucket.parts) {
    TINYC_TRY(gpu.copy({&targets[number], offset}, workspace.find(bucket.target + offset), bytes,
                       Gpu::Order::InTurn));
    offset += bytes;
  }
  return TINYC_OK;
}

} // namespace tinyc::runtime
