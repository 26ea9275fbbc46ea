// The little that differs between Vulkan and CUDA: memory, copies, launches and fences.

#pragma once

#include "runtime/GpuDescriptor.h"
#include "runtime/ranks/Ranks.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// One allocation. It starts at a multiple of `abi::alignment`.
struct Block {
  /// As kernels see it; 0 if there is no allocation.
  uint64_t address;
  /// As the host sees it; null for the device's own memory.
  char *host;
  int64_t bytes;
  /// The driver's handles, if it has any.
  void *buffer, *memory;
};

struct Place {
  const Block *block;
  int64_t offset;

  uint64_t address() const { return block->address + offset; }
  Place operator+(int64_t bytes) const { return {block, offset + bytes}; }
};

class DeviceSpace;

/// A queue of work on one device. Work takes effect in order, and need not start before the next
/// `mark`. A failed call leaves its message in `error`.
class Gpu {
public:
  enum class Memory : uint8_t { Device, Host };
  /// An overlapping copy may run beside earlier work, but still ends before later work begins.
  enum class Order : uint8_t { InTurn, Overlapping };
  /// Stands for all the work that was queued before it. 0 stands for none.
  using Ticket = int64_t;

  struct Limits {
    int64_t allocationBytes, sharedBytes, threads;
    int64_t block[3], grid[3];
  };

  explicit Gpu(const abi::Program &program) : program(program), code(*program.gpu) {}
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;
  virtual void release() = 0;

  /// Loads the driver and describes its devices: at least one, or it fails.
  virtual tinyc_status survey(Buffer<tinyc_device> &devices) = 0;
  /// Takes a device that the survey found no problem with.
  virtual tinyc_status open(int64_t device) = 0;

  virtual tinyc_status countFreeBytes(int64_t &bytes) = 0;
  /// Gives TINYC_ERROR_RESOURCES, and does no harm, if there is no room.
  virtual tinyc_status allocate(int64_t bytes, Memory memory, Block &block) = 0;
  /// Empties the block, which no queued work may use.
  virtual void deallocate(Block &block) = 0;

  /// At least one side is the device's own memory.
  virtual tinyc_status copy(Place from, Place to, int64_t bytes, Order order) = 0;
  /// `bytes` is a multiple of 4.
  virtual tinyc_status zero(Place place, int64_t bytes) = 0;

  /// Queues a segment of a routine as one unit, which is recorded the first time. `tables` is the
  /// address of the program's arguments, and never changes. A `mark` or an `exchange` must come
  /// next.
  virtual tinyc_status run(int64_t segment, abi::List<abi::Launch> launches, uint64_t tables) = 0;
  virtual tinyc_status launch(const abi::Launch &launch, uint64_t tables) = 0;

  /// Prepares for exchanges, on all ranks together. `ranks` lasts as long as this does. It may be
  /// tried again after TINYC_ERROR_UNSUPPORTED or TINYC_ERROR_RANKS, which all ranks hear of.
  virtual tinyc_status connect(Ranks &ranks) = 0;
  /// A bucket's sum starts after the work that is queued, and a wait holds back the work after it.
  virtual tinyc_status exchange(const abi::Exchange &exchange, const abi::Bucket &bucket,
                                const DeviceSpace &workspace) = 0;

  /// Starts the queued work.
  tinyc_status mark(Ticket &ticket);
  tinyc_status wait(Ticket ticket);
  tinyc_status drain();
  /// Before memory is freed for good: waits for all work that has started, even after a failure.
  /// After one, it gives up on the other ranks.
  virtual void finish(bool hasFailed) = 0;

  /// The largest block that the open device allows.
  int64_t allocationLimit = INT64_MAX;
  Error error;

protected:
  static constexpr int64_t fenceCount = 16;

  ~Gpu() = default;

  /// Starts the queued work, and has a fence that is not in use signal its end.
  virtual tinyc_status signal(int64_t fence) = 0;
  virtual tinyc_status await(int64_t fence) = 0;
  /// The one that the next `signal` will get.
  int64_t nextFence() const { return (marked + 1) % fenceCount; }

  /// Sets `device.problem`, and returns false, if a kernel or a tensor exceeds the limits.
  bool checkLimits(const Limits &limits, tinyc_device &device) const;

  const abi::Program &program;
  const abi::GpuProgram &code;

private:
  Ticket marked = 0, reached = 0;
};

/// The one value that a kernel takes.
inline uint64_t tableOf(const abi::Launch &launch, uint64_t tables) {
  return tables + launch.firstArgument * sizeof(uint64_t);
}

/// Sets the device's `problem` and returns false.
[[gnu::format(printf, 2, 3)]] bool reject(tinyc_device &device, const char *format, ...);

constexpr int64_t alignUp(int64_t bytes) { return (bytes + abi::alignment - 1) & -abi::alignment; }
/// Rounded up.
constexpr int64_t mebibytes(int64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

} // namespace tinyc::runtime
