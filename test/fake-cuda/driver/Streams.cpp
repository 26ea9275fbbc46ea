// The entry points for streams, events and graphs. There is no default stream, and a graph is the
// work that was captured from one stream.

#include "driver/Call.h"

#include <utility>

namespace fake_cuda {

FAKE_CUDA_ENTRY cuStreamCreate(Stream **stream, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags > 1)
      fail(Result::InvalidValue, "unknown flags ", flags);
    output(stream) = context.streams.add(std::make_shared<Stream>());
  });
}

FAKE_CUDA_ENTRY cuStreamDestroy_v2(Stream *handle) {
  return callToRelease(__func__, [&](Context &context) {
    std::shared_ptr<Stream> stream = context.streams[handle];
    context.streams.remove(handle);
    if (!context.fault)
      context.waitFor(*stream, stream->end());
  });
}

FAKE_CUDA_ENTRY cuStreamSynchronize(Stream *handle) {
  return callInContext(__func__, [&](Context &context) {
    Stream &stream = *context.streams[handle];
    context.refuseWhileCapturing(stream);
    context.waitFor(stream, stream.end());
  });
}

FAKE_CUDA_ENTRY cuStreamWaitEvent(Stream *handle, Event *event, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags != 0)
      fail(Result::InvalidValue, "unknown flags ", flags);
    Stream &stream = *context.streams[handle];
    context.refuseWhileCapturing(stream);
    if (Event recorded = *context.events[event]; recorded.stream)
      stream.enqueue([recorded] { recorded.stream->runUpTo(recorded.position); });
  });
}

FAKE_CUDA_ENTRY cuEventCreate(Event **event, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags > 3)
      fail(Result::InvalidValue, "unknown flags ", flags);
    output(event) = context.events.add(std::make_shared<Event>());
  });
}

FAKE_CUDA_ENTRY cuEventRecord(Event *event, Stream *handle) {
  return callInContext(__func__, [&](Context &context) {
    const std::shared_ptr<Stream> &stream = context.streams[handle];
    context.refuseWhileCapturing(*stream);
    *context.events[event] = {stream, stream->end()};
  });
}

/// Pending work is not ready the first time, and then runs.
FAKE_CUDA_ENTRY cuEventQuery(Event *handle) {
  return callInContext(__func__, [&](Context &context) {
    Event &event = *context.events[handle];
    if (!event.stream || event.stream->started >= event.position)
      return;
    if (!std::exchange(event.wasQueried, true))
      fail(Result::NotReady);
    context.waitFor(*event.stream, event.position);
  });
}

FAKE_CUDA_ENTRY cuEventSynchronize(Event *handle) {
  return callInContext(__func__, [&](Context &context) {
    if (const Event &event = *context.events[handle]; event.stream)
      context.waitFor(*event.stream, event.position);
  });
}

FAKE_CUDA_ENTRY cuEventDestroy_v2(Event *event) {
  return callToRelease(__func__, [&](Context &context) { context.events.remove(event); });
}

FAKE_CUDA_ENTRY cuStreamBeginCapture_v2(Stream *handle, int mode) {
  return callInContext(__func__, [&](Context &context) {
    if (mode < 0 || mode > 2)
      fail(Result::InvalidValue, "unknown mode ", mode);
    Stream &stream = *context.streams[handle];
    if (stream.capture)
      fail(Result::IllegalState, "the stream is being captured already");
    stream.capture.emplace();
  });
}

FAKE_CUDA_ENTRY cuStreamEndCapture(Stream *handle, Graph **graph) {
  return callInContext(__func__, [&](Context &context) {
    output(graph) = nullptr;
    Stream &stream = *context.streams[handle];
    std::optional<Graph> captured = std::exchange(stream.capture, std::nullopt);
    if (!captured)
      fail(Result::IllegalState, "the stream is not being captured");
    if (std::exchange(stream.captureIsBroken, false))
      fail(Result::CaptureInvalidated, "an earlier call broke the capture");
    *graph = context.graphs.add(std::make_shared<Graph>(std::move(*captured)));
  });
}

FAKE_CUDA_ENTRY cuGraphInstantiateWithFlags(Graph **executable, Graph *graph, uint64_t flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags != 0)
      fail(Result::NotSupported, "the flags must be 0");
    output(executable) = context.executables.add(std::make_shared<Graph>(*context.graphs[graph]));
  });
}

FAKE_CUDA_ENTRY cuGraphLaunch(Graph *executable, Stream *handle) {
  return callInContext(__func__, [&](Context &context) {
    Stream &stream = *context.streams[handle];
    context.refuseWhileCapturing(stream);
    stream.enqueue([graph = context.executables[executable]] {
      for (const Work &work : *graph)
        work();
    });
  });
}

FAKE_CUDA_ENTRY cuGraphDestroy(Graph *graph) {
  return callToRelease(__func__, [&](Context &context) { context.graphs.remove(graph); });
}

FAKE_CUDA_ENTRY cuGraphExecDestroy(Graph *executable) {
  return callToRelease(__func__, [&](Context &context) { context.executables.remove(executable); });
}

} // namespace fake_cuda
