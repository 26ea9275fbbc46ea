#include "runtime/gpu/Feeder.h"

#include "runtime/support/Sampler.h"

#include <algorithm>

namespace tinyc::runtime {

int64_t Feeder::slotRows() const {
  int64_t rows = 1;
  for (const abi::Function *function : program.gpu->functions)
    rows = std::max(rows, function->batch);
  return rows;
}

int64_t Feeder::slotBytes() const {
  int64_t bytes = 0;
  for (int64_t i = 0; i < info.input_count; ++i)
    bytes += alignUp(2 * slotRows() * info.inputs[i]->bytes);
  return bytes;
}

tinyc_status Feeder::open() {
  for (Blocks *blocks : {&training.blocks, &evaluation.blocks, &hostSlots, &deviceSlots})
    if (!blocks->resize(info.input_count))
      return gpu.error.outOfMemory();
  for (int64_t i = 0; i < info.input_count; ++i) {
    const int64_t bytes = alignUp(2 * slotRows() * info.inputs[i]->bytes);
    TINYC_TRY(gpu.allocate(bytes, Gpu::Memory::Host, hostSlots[i]));
    TINYC_TRY(gpu.allocate(bytes, Gpu::Memory::Device, deviceSlots[i]));
  }
  return TINYC_OK;
}

tinyc_status Feeder::makeRoom(tinyc_use use, int64_t rows, Blocks &blocks) {
  int64_t room = 0;
  TINYC_TRY(gpu.countFreeBytes(room));
  // The driver needs some for kernels and command buffers that are yet to be made.
  room -= room / 8;
  for (int64_t i = 0; i < info.input_count; ++i) {
    if (!(info.inputs[i]->uses & use))
      continue;
    if (rows > std::min(room, gpu.allocationLimit - abi::alignment) / info.inputs[i]->bytes)
      return TINYC_ERROR_RESOURCES;
    TINYC_TRY(gpu.allocate(alignUp(rows * info.inputs[i]->bytes), Gpu::Memory::Device, blocks[i]));
    room -= blocks[i].bytes;
  }
  return TINYC_OK;
}

tinyc_status Feeder::hold(tinyc_use use, const tinyc_data *data) {
  Resident &resident = use == TINYC_USE_TRAIN ? training : evaluation;
  TINYC_TRY(gpu.drain());
  resident.inputs = nullptr;
  resident.blocks.deallocate();
  prefetched = {};
  if (!data || data->pull)
    return TINYC_OK;

  if (const tinyc_status status = makeRoom(use, data->rows, resident.blocks)) {
    resident.blocks.deallocate();
    return status == TINYC_ERROR_RESOURCES ? TINYC_OK : status;
  }
  for (int64_t i = 0; i < info.input_count; ++i)
    if (resident.blocks[i].address && data->inputs[i])
      TINYC_TRY(staging.upload(data->inputs[i], {&resident.blocks[i], 0},
                               data->rows * info.inputs[i]->bytes));
  resident.inputs = data->inputs;
  return TINYC_OK;
}

const Feeder::Resident *Feeder::findResident(const abi::Function &function,
                                             const void *const *inputs) const {
  for (const Resident *resident : {&training, &evaluation})
    if (inputs == resident->inputs || !function.inputs.count)
      return resident;
  return nullptr;
}

tinyc_status Feeder::fillSlot(const abi::Function &function, const abi::Control &control,
                              const void *const *inputs) {
  TINYC_TRY(gpu.wait(lastUse[slot]));
  for (const int64_t input : function.inputs) {
    const int64_t rowBytes = info.inputs[input]->bytes, offset = slot * slotRows() * rowBytes;
    const auto *from = static_cast<const char *>(inputs[input]);
    char *to = hostSlots[input].host + offset;
    if (control.sample) {
      const int64_t rowsPerStep = info.batch * info.accumulate * control.ranks;
      const Sampler sampler({info.sampler, control.seed, control.boundRows, rowsPerStep},
                            control.step);
      for (int64_t place = 0; place < control.validRows; ++place)
        memcpy(to + place * rowBytes, from + sampler.pick(control.rowOffset + place) * rowBytes,
               rowBytes);
    } else {
      memcpy(to, from + control.firstRow * rowBytes, control.validRows * rowBytes);
    }
    TINYC_TRY(gpu.copy({&hostSlots[input], offset}, {&deviceSlots[input], offset},
                       control.validRows * rowBytes, Gpu::Order::Overlapping));
  }
  return TINYC_OK;
}

tinyc_status Feeder::provide(const abi::Function &function, abi::Control &control,
                             const void *const *inputs, const Block *&blocks) {
  if (const Resident *resident = findResident(function, inputs)) {
    blocks = resident->blocks.data();
    return TINYC_OK;
  }
  const bool isThere = control.sample && control == prefetched;
  prefetched = {};
  if (!isThere)
    TINYC_TRY(fillSlot(function, control, inputs));
  blocks = deviceSlots.data();
  control.sample = 0;
  control.boundRows = 2 * slotRows();
  control.firstRow = slot * slotRows();
  return TINYC_OK;
}

tinyc_status Feeder::afterStart(const abi::Function &function, const abi::Control &control,
                                const void *const *inputs, Gpu::Ticket call) {
  if (findResident(function, inputs))
    return TINYC_OK;
  lastUse[slot] = call;
  slot = 1 - slot;
  if (!control.sample)
    return TINYC_OK;

  // The sampler has no state, so the next batch can leave now, even if the host is about to wait.
  prefetched = control;
  prefetched.part = (control.part + 1) % info.accumulate;
  prefetched.step += prefetched.part == 0;
  prefetched.rowOffset += (prefetched.part - control.part) * control.ranks * info.batch;
  TINYC_TRY(fillSlot(function, prefetched, inputs));
  return gpu.mark(lastUse[slot]);
}

} // namespace tinyc::runtime
