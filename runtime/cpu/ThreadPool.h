#pragma once

#include "runtime/Abi.h"
#include "runtime/support/Error.h"

#include <atomic>
#include <pthread.h>
#include <sys/types.h>

namespace tinyc::runtime {

/// Runs a kernel's tasks on the caller and on persistent workers.
///
/// Each thread is dealt a contiguous share of the tasks, the same one every time, so its data
/// stays in its cache. When it has none left, it steals from the far end of the other shares. The
/// caller waits for tasks, never for threads: a worker that is asleep, descheduled or lost in a
/// `fork` only has its share stolen.
class ThreadPool {
public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool();

  /// `threads` counts the caller. Kernels get `spaces`, and on thread i the scratch memory at
  /// `scratch + i * scratchBytes`.
  tinyc_status start(int64_t threads, void *const *spaces, char *scratch, int64_t scratchBytes,
                     Error &error);

  /// Changes those, between kernels.
  void rebind(void *const *kernelSpaces, char *scratch, int64_t scratchBytes) {
    spaces = kernelSpaces;
    for (int64_t i = 0; i < threadCount; ++i)
      threads[i].scratch = scratch + i * scratchBytes;
  }

  /// Returns once tasks [0, tasks) are done.
  void run(abi::KernelFunction kernel, int64_t tasks);

  int64_t size() const { return threadCount; }

private:
  /// Two cache lines, since processors fetch them in pairs.
  static constexpr size_t isolated = 128;

  /// Tasks [begin, end), counted from their share's `firstTask`, as dealt in one round.
  struct alignas(8) Range {
    uint16_t begin, end;
    uint32_t round;
  };

  /// All that a worker needs to start arrives in one cache line. Whoever has claimed a task from
  /// `unclaimed` may read the rest, which cannot change until that task is reported done.
  struct alignas(isolated) Share {
    std::atomic<Range> unclaimed;
    abi::KernelFunction kernel = nullptr;
    int64_t firstTask = 0;

    bool hasTasks() const;
  };

  struct Thread {
    Share share;
    /// A futex, nonzero while the worker sleeps.
    std::atomic<uint32_t> asleep = 0;
    ThreadPool *pool = nullptr;
    char *scratch = nullptr;
    pthread_t handle{};
  };

  void runShared(abi::KernelFunction kernel, int64_t firstTask, uint32_t tasks);
  void work(Thread &self);
  uint32_t runOwnShare(Thread &self);
  uint32_t steal(Thread &self, Share &victim, uint32_t round);
  void reportDone(uint32_t tasks);
  void awaitCompletion();
  bool awaitShare(Thread &self);
  static void wake(Thread &worker);

  Thread *threads = nullptr;
  /// Those that have started.
  int64_t threadCount = 0;
  void *const *spaces = nullptr;
  /// With more threads than cores, spinning keeps a thread that has work off its core.
  bool crowded = false;
  pid_t process = 0;
  std::atomic<bool> stopping = false;

  /// A futex: the tasks not yet reported done, and the `callerAsleep` bit.
  alignas(isolated) std::atomic<uint32_t> pending = 0;
  static constexpr uint32_t callerAsleep = 1U << 31;
  uint32_t rounds = 0;
};

} // namespace tinyc::runtime
