#pragma once

#include "runtime/gpu/Staging.h"

namespace tinyc::runtime {

/// Gets rows to the kernels. Bound data stays on the device if it fits. All other rows are streamed
/// through two slots, one of which is filled while the device computes on the other.
class Feeder {
public:
  Feeder(Gpu &gpu, Staging &staging, const abi::Program &program)
      : gpu(gpu), staging(staging), program(program), info(*program.info), training(gpu),
        evaluation(gpu), hostSlots(gpu), deviceSlots(gpu) {}

  /// The device memory that `open` takes.
  int64_t slotBytes() const;
  tinyc_status open();

  /// As `Device::hold`.
  tinyc_status hold(tinyc_use use, const tinyc_data *data);

  /// Gives a block per input that holds the call's rows, and points `control` at them.
  tinyc_status provide(const abi::Function &function, abi::Control &control,
                       const void *const *inputs, const Block *&blocks);
  /// Follows each `provide`, once the call has been started.
  tinyc_status afterStart(const abi::Function &function, const abi::Control &control,
                          const void *const *inputs, Gpu::Ticket call);

private:
  struct Resident {
    explicit Resident(Gpu &gpu) : blocks(gpu) {}

    /// The list that calls on these rows pass as `inputs`; null if no rows are held.
    const void *const *inputs = nullptr;
    Blocks blocks;
  };

  const Resident *findResident(const abi::Function &function, const void *const *inputs) const;
  int64_t slotRows() const;
  tinyc_status makeRoom(tinyc_use use, int64_t rows, Blocks &blocks);
  tinyc_status fillSlot(const abi::Function &function, const abi::Control &control,
                        const void *const *inputs);

  Gpu &gpu;
  Staging &staging;
  const abi::Program &program;
  const tinyc_info &info;
  Resident training, evaluation;

  /// Per input, both slots in one block: a call picks its slot by `firstRow`.
  Blocks hostSlots, deviceSlots;
  /// The slot of the next streamed call, and the last work that uses each.
  int64_t slot = 0;
  Gpu::Ticket lastUse[2] = {};
  /// If `sample` is set, the training call whose rows are already in the slot.
  abi::Control prefetched{};
};

inline bool operator==(const abi::Control &a, const abi::Control &b) {
  constexpr size_t unpadded = offsetof(abi::Control, rateScale) + sizeof a.rateScale;
  return memcmp(&a, &b, unpadded) == 0;
}

} // namespace tinyc::runtime
