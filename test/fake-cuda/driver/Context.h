// A device's primary context, and the objects that live in it. A handle is its object's address.

#pragma once

#include "Failure.h"
#include "ptx/Module.h"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace fake_cuda {

using Work = std::function<void()>;

struct Node {
  Work work;
  std::vector<const Node *> dependencies;
};

/// In the order that they were added.
using Graph = std::vector<std::shared_ptr<const Node>>;

/// Nothing runs until something waits for it, so a host that forgets to wait sees old data.
struct Stream {
  void enqueue(Work work) { pending.push_back(std::move(work)); }
  /// Runs the first `position` pieces of work that the stream has ever been given.
  void runUpTo(uint64_t position);
  uint64_t end() const { return started + pending.size(); }

  std::deque<Work> pending;
  uint64_t started = 0;
};

struct Event {
  std::shared_ptr<Stream> stream; ///< null until it is recorded
  uint64_t position = 0;
  bool wasQueried = false;
};

struct Function {
  std::weak_ptr<Module> module;
  const Kernel *kernel = nullptr;
  uint32_t maxDynamicSharedBytes = 0;
};

template <class T>
class Handles {
public:
  T *add(std::shared_ptr<T> object) {
    return objects.emplace(object.get(), object).first->second.get();
  }
  const std::shared_ptr<T> &operator[](const T *handle) const {
    auto found = objects.find(handle);
    if (found == objects.end())
      fail(Result::InvalidHandle, static_cast<const void *>(handle), " is no such handle");
    return found->second;
  }
  void remove(const T *handle) { objects.erase((*this)[handle].get()); }

  std::map<const T *, std::shared_ptr<T>> objects;
};

struct Context {
  /// A kernel's fault becomes the result of every later call, as on a GPU.
  void waitFor(Stream &stream, uint64_t position);
  void waitForAll();

  int users = 0;
  std::optional<Failure> fault;
  Memory memory;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Module> modules;
  Handles<Function> functions;
  Handles<Graph> graphs, executables;
};

} // namespace fake_cuda
