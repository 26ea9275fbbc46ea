// The entry points that allocate, fill and copy memory.

#include "Settings.h"
#include "driver/Call.h"

#include <cstring>

namespace fake_cuda {
namespace {

using Side = Memory::Side;

uint64_t addressOf(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

void enqueueCopy(Context &context, Stream *stream, uint64_t to, uint64_t from, size_t size) {
  Memory &memory = context.memory;
  std::byte *first = memory.bytes(to, size), *second = memory.bytes(from, size);
  if (first < second + size && second < first + size)
    fail(Result::InvalidValue, "the source and the destination overlap");
  context.streams[stream]->enqueue(
      [=, &memory] { std::memcpy(memory.bytes(to, size), memory.bytes(from, size), size); });
}

uint64_t allocate(Context &context, Side side, size_t size) {
  return context.memory.allocate(side, size);
}

void release(Context &context, Side side, uint64_t address) {
  context.waitForAll();
  context.memory.release(side, address);
}

} // namespace

FAKE_CUDA_ENTRY cuMemGetInfo_v2(size_t *available, size_t *total) {
  return callInContext(__func__, [&](Context &context) {
    output(available) = context.memory.freeBytes();
    output(total) = settings().memoryBytes;
  });
}

FAKE_CUDA_ENTRY cuMemAlloc_v2(uint64_t *address, size_t size) {
  return callInContext(
      __func__, [&](Context &context) { output(address) = allocate(context, Side::Device, size); });
}

FAKE_CUDA_ENTRY cuMemFree_v2(uint64_t address) {
  return callToRelease(__func__,
                       [&](Context &context) { release(context, Side::Device, address); });
}

FAKE_CUDA_ENTRY cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    constexpr unsigned knownFlags = 7;
    if (flags & ~knownFlags)
      fail(Result::InvalidValue, "unknown flags ", flags);
    output(pointer) = reinterpret_cast<void *>(allocate(context, Side::Host, size));
  });
}

FAKE_CUDA_ENTRY cuMemHostGetDevicePointer_v2(uint64_t *address, void *pointer, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags != 0 || !context.memory.isPageLocked(pointer))
      fail(Result::InvalidValue, "the memory is not page-locked, or the flags are not 0");
    output(address) = addressOf(pointer);
  });
}

FAKE_CUDA_ENTRY cuMemFreeHost(void *pointer) {
  return callToRelease(__func__,
                       [&](Context &context) { release(context, Side::Host, addressOf(pointer)); });
}

FAKE_CUDA_ENTRY cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, Stream *stream) {
  return callInContext(__func__,
                       [&](Context &context) { enqueueCopy(context, stream, to, from, size); });
}

FAKE_CUDA_ENTRY cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t size, Stream *stream) {
  return callInContext(__func__, [&](Context &context) {
    Memory &memory = context.memory;
    if (memory.isPageLocked(from))
      return enqueueCopy(context, stream, to, addressOf(from), size);
    // Pageable memory is staged before the call returns.
    memory.bytes(to, size);
    context.streams[stream]->enqueue(
        [to, &memory, staged = std::string(static_cast<const char *>(from), size)] {
          std::memcpy(memory.bytes(to, staged.size()), staged.data(), staged.size());
        });
  });
}

FAKE_CUDA_ENTRY cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t size, Stream *handle) {
  return callInContext(__func__, [&](Context &context) {
    if (context.memory.isPageLocked(to))
      return enqueueCopy(context, handle, addressOf(to), from, size);
    // A copy to pageable memory is complete when the call returns.
    Stream &stream = *context.streams[handle];
    context.waitFor(stream, stream.end());
    std::memcpy(to, context.memory.bytes(from, size), size);
  });
}

FAKE_CUDA_ENTRY cuMemsetD8Async(uint64_t to, unsigned char value, size_t size, Stream *stream) {
  return callInContext(__func__, [&](Context &context) {
    Memory &memory = context.memory;
    memory.bytes(to, size);
    context.streams[stream]->enqueue(
        [=, &memory] { std::memset(memory.bytes(to, size), value, size); });
  });
}

} // namespace fake_cuda
