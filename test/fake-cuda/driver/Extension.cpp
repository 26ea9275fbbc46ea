#include "driver/Extension.h"

#include "driver/Call.h"

namespace fake_cuda {

Result currentDevice(int &ordinal) {
  return call("currentDevice", [&](Driver &driver) {
    for (auto &[device, context] : driver.contexts)
      if (!Driver::stack().empty() && Driver::stack().back() == &context)
        return void(ordinal = device);
    fail(Result::InvalidContext, "this thread has no current context");
  });
}

Result enqueueTransform(const char *name, Stream *stream, uint64_t from, uint64_t to, size_t size,
                        const Transform &transform) {
  return callInContext(name, [&](Context &context) {
    Memory &memory = context.memory;
    std::byte *first = memory.bytes(to, size), *second = memory.bytes(from, size);
    if (first != second && first < second + size && second < first + size)
      fail(Result::InvalidValue, "the source and the destination overlap");
    context.streams[stream]->enqueue(
        [=, &memory] { transform(memory.bytes(from, size), memory.bytes(to, size)); });
  });
}

} // namespace fake_cuda
