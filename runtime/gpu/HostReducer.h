#pragma once

#include "runtime/gpu/Blocks.h"

namespace tinyc::runtime {

/// Sums buckets for a GPU without a collective library of its own: they are copied to the host,
/// summed through the host's table, and copied back.
///
/// The host stays a segment ahead. It queues the kernels after a bucket before it waits for that
/// bucket's copy, so the device computes while the ranks exchange.
class HostReducer {
public:
  explicit HostReducer(Gpu &gpu) : gpu(gpu), sources(gpu), targets(gpu) {}

  /// Both need the device to be open.
  tinyc_status allocate(const abi::GpuProgram &code);
  void deallocate();

  /// As those of `Gpu`.
  void connect(Ranks &all) { ranks = &all; }
  tinyc_status exchange(const abi::Exchange &exchange, const abi::Bucket &bucket,
                        const DeviceSpace &workspace);

private:
  tinyc_status sendWhatIsCopied();

  Gpu &gpu;
  Ranks *ranks = nullptr;
  /// In host memory, for the n-th bucket of any function.
  Blocks sources, targets;
  /// The bucket that is on its way to the host, if `bytes` is not 0.
  struct {
    int64_t bucket, bytes;
    Gpu::Ticket copied;
  } unsent{};
};

} // namespace tinyc::runtime
