#include "runtime/cpu/ThreadPool.h"

#include "runtime/platform/System.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Clock.h"
#include "runtime/support/FloatMode.h"

#include <algorithm>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tinyc::runtime {
namespace {

// A wake-up costs tens of microseconds, so it pays to stay awake through the gaps within a step.
// In nanoseconds:
constexpr int64_t awakeTime = 1'000'000;
constexpr int64_t busyTime = 50'000;
constexpr int64_t crowdedBusyTime = 1'000;

void futexWait(std::atomic<uint32_t> &word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void futexWake(std::atomic<uint32_t> &word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

/// Polls until `ready` or for `limit` nanoseconds, offering the core to others after `busyLimit`.
template <typename Condition>
bool spinUntil(Condition ready, int64_t busyLimit, int64_t limit) {
  for (int64_t start = 0;;) {
    for (int poll = 0; poll < 32; ++poll) {
      if (ready())
        return true;
      relax();
    }
    const int64_t now = nanoseconds();
    start = start ? start : now;
    if (now - start >= limit)
      return false;
    if (now - start >= busyLimit)
      sched_yield();
  }
}

} // namespace

bool ThreadPool::Share::hasTasks() const {
  const Range range = unclaimed.load();
  return range.begin < range.end;
}

tinyc_status ThreadPool::start(int64_t count, void *const *kernelSpaces, char *scratch,
                               int64_t scratchBytes, Error &error) {
  threads = static_cast<Thread *>(aligned_alloc(alignof(Thread), count * sizeof(Thread)));
  if (!threads)
    return error.outOfMemory();
  for (int64_t i = 0; i < count; ++i)
    new (&threads[i]) Thread{.share = {}, .pool = this, .scratch = scratch + i * scratchBytes};
  spaces = kernelSpaces;
  crowded = count > 1 && count > availableCores();
  process = getpid();

  const auto serve = [](void *argument) -> void * {
    Thread &self = *static_cast<Thread *>(argument);
    const FloatMode mode;
    while (self.pool->awaitShare(self))
      self.pool->work(self);
    return nullptr;
  };
  // Workers inherit a mask that leaves the host's signals to the host's threads. A fault in the
  // host's rows is the worker's own, and if blocked it would end the process past any handler.
  sigset_t blocked, hostMask;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &blocked, &hostMask);
  for (threadCount = 1; threadCount < count; ++threadCount)
    if (pthread_create(&threads[threadCount].handle, nullptr, serve, &threads[threadCount]) != 0)
      break;
  pthread_sigmask(SIG_SETMASK, &hostMask, nullptr);
  if (threadCount < count)
    return error.fail(TINYC_ERROR_RESOURCES, "the system started only %jd of %jd threads",
                      threadCount, count);
  return TINYC_OK;
}

ThreadPool::~ThreadPool() {
  stopping = true;
  if (process == getpid()) { // A forked child has no workers to wait for.
    for (int64_t i = 1; i < threadCount; ++i)
      wake(threads[i]);
    for (int64_t i = 1; i < threadCount; ++i)
      pthread_join(threads[i].handle, nullptr);
  }
  free(threads);
}

void ThreadPool::run(abi::KernelFunction kernel, int64_t tasks) {
  if (tasks == 1 || threadCount == 1) {
    for (int64_t task = 0; task < tasks; ++task)
      kernel(spaces, threads[0].scratch, task);
    return;
  }
  const int64_t mostAtOnce = UINT16_MAX * threadCount;
  for (int64_t first = 0; first < tasks; first += mostAtOnce)
    runShared(kernel, first, std::min(tasks - first, mostAtOnce));
}

void ThreadPool::runShared(abi::KernelFunction kernel, int64_t firstTask, uint32_t tasks) {
  pending.store(tasks, std::memory_order_relaxed);
  ++rounds;
  const uint32_t shares = std::min<int64_t>(tasks, threadCount);
  const uint32_t each = tasks / shares, longer = tasks % shares;
  // The caller starts first, so it takes a longer share, and is dealt last.
  for (uint32_t i = shares; i-- > 0;) {
    Share &share = threads[i].share;
    share.kernel = kernel;
    share.firstTask = firstTask + i * each + std::min(i, longer);
    share.unclaimed.store({0, static_cast<uint16_t>(each + (i < longer)), rounds},
                          std::memory_order_release);
  }
  // Either a worker on its way to sleep sees its share, or we see that it sleeps.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (uint32_t i = 1; i < shares; ++i)
    wake(threads[i]);
  work(threads[0]);
  awaitCompletion();
}

void ThreadPool::work(Thread &self) {
  const uint32_t round = self.share.unclaimed.load().round;
  reportDone(runOwnShare(self));
  Thread *const end = threads + threadCount;
  for (Thread *victim = &self + 1;; ++victim) {
    victim = victim == end ? threads : victim;
    if (victim == &self)
      return;
    reportDone(steal(self, victim->share, round));
  }
}

uint32_t ThreadPool::runOwnShare(Thread &self) {
  Share &share = self.share;
  uint32_t done = 0;
  for (Range range = share.unclaimed.load(); range.begin < range.end;) {
    Range rest = range;
    ++rest.begin;
    if (!share.unclaimed.compare_exchange_weak(range, rest))
      continue;
    share.kernel(spaces, self.scratch, share.firstTask + range.begin++);
    ++done;
  }
  return done;
}

uint32_t ThreadPool::steal(Thread &self, Share &victim, uint32_t round) {
  uint32_t done = 0;
  // In a later round, the thief's own share comes first.
  for (Range range = victim.unclaimed.load(); range.begin < range.end && range.round == round;) {
    Range rest = range;
    --rest.end;
    if (!victim.unclaimed.compare_exchange_weak(range, rest))
      continue;
    victim.kernel(spaces, self.scratch, victim.firstTask + --range.end);
    ++done;
  }
  return done;
}

void ThreadPool::reportDone(uint32_t tasks) {
  if (tasks && pending.fetch_sub(tasks) == (tasks | callerAsleep))
    futexWake(pending);
}

void ThreadPool::awaitCompletion() {
  // The caller never yields: on a busy machine that would cost it a time slice per kernel.
  const int64_t limit = crowded ? busyTime : awakeTime;
  if (spinUntil([&] { return pending.load() == 0; }, limit, limit))
    return;
  for (uint32_t seen = pending |= callerAsleep; seen != callerAsleep; seen = pending.load())
    futexWait(pending, seen);
}

/// Returns false when the pool stops.
bool ThreadPool::awaitShare(Thread &self) {
  const auto called = [&] { return self.share.hasTasks() || stopping.load(); };
  while (!spinUntil(called, crowded ? crowdedBusyTime : busyTime, awakeTime)) {
    self.asleep = 1;
    if (!called())
      futexWait(self.asleep, 1);
    self.asleep = 0;
  }
  return !stopping;
}

void ThreadPool::wake(Thread &worker) {
  if (worker.asleep.load() && worker.asleep.exchange(0))
    futexWake(worker.asleep);
}

} // namespace tinyc::runtime
