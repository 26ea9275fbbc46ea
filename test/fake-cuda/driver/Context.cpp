#include "driver/Context.h"

#include "Settings.h"

namespace fake_cuda {

void Stream::runUpTo(uint64_t position) {
  while (started < position) {
    Work work = std::move(pending.front());
    pending.pop_front();
    ++started;
    work();
  }
}

void Context::waitFor(Stream &stream, uint64_t position) {
  try {
    // The other extreme: what overlaps with this stream runs as early as it may.
    if (settings().reverse)
      for (auto &[handle, other] : streams.objects)
        if (handle != &stream)
          other->runUpTo(other->end());
    stream.runUpTo(position);
  } catch (const Failure &failure) {
    fault = failure;
    throw;
  }
}

void Context::waitForAll() {
  for (auto &[handle, stream] : streams.objects)
    if (!fault)
      waitFor(*stream, stream->end());
}

} // namespace fake_cuda
