// The entry points for streams, events and graphs. There is no default stream.

#include "Settings.h"
#include "driver/Call.h"

#include <set>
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
    context.waitFor(stream, stream.end());
  });
}

FAKE_CUDA_ENTRY cuStreamWaitEvent(Stream *handle, Event *event, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags != 0)
      fail(Result::InvalidValue, "unknown flags ", flags);
    Stream &stream = *context.streams[handle];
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

/// Runs a node after those that it depends on, and no others.
static void run(const Node &node, std::set<const Node *> &done) {
  for (std::vector<const Node *> stack = {&node}; !stack.empty();) {
    const Node *top = stack.back();
    auto pending = std::find_if(top->dependencies.rbegin(), top->dependencies.rend(),
                                [&](const Node *other) { return !done.contains(other); });
    if (pending != top->dependencies.rend()) {
      stack.push_back(*pending);
      continue;
    }
    stack.pop_back();
    if (done.insert(top).second)
      top->work();
  }
}

FAKE_CUDA_ENTRY cuGraphCreate(Graph **graph, unsigned flags) {
  return callInContext(__func__, [&](Context &context) {
    if (flags != 0)
      fail(Result::InvalidValue, "the flags must be 0");
    output(graph) = context.graphs.add(std::make_shared<Graph>());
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
    stream.enqueue([graph = context.executables[executable]] {
      std::set<const Node *> done;
      for (size_t i = 0; i < graph->size(); ++i)
        run(*(*graph)[settings().reverse ? graph->size() - 1 - i : i], done);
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
