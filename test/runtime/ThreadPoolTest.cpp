#include "runtime/cpu/ThreadPool.h"
#include "runtime/support/FloatMode.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <thread>

namespace tinyc::runtime {
namespace {

using testing::Each;

/// A pool whose kernel is any function of a thread's number and a task.
class Pool {
public:
  explicit Pool(int threads) : scratch(threads) {
    Error error;
    EXPECT_EQ(pool.start(threads, &self, scratch.data(), 1, error), TINYC_OK);
  }

  void run(int64_t tasks, std::function<void(int64_t thread, int64_t task)> function) {
    kernel = std::move(function);
    pool.run(
        [](void *const *spaces, void *scratch, int64_t task) {
          Pool &owner = *static_cast<Pool *>(spaces[0]);
          owner.kernel(static_cast<char *>(scratch) - owner.scratch.data(), task);
        },
        tasks);
  }

private:
  void *self = this;
  std::vector<char> scratch;
  std::function<void(int64_t, int64_t)> kernel;
  ThreadPool pool;
};

void await(const std::atomic<int> &counter, int value) {
  while (counter < value)
    std::this_thread::yield();
}

TEST(ThreadPool, RunsEachTaskOnceBeforeTheNextKernel) {
  for (const int threads : {1, 2, 5, 16}) {
    Pool pool(threads);
    for (int kernel = 0; kernel < 5000; ++kernel) {
      std::vector<int> runs(kernel * 7 % 41);
      pool.run(std::ssize(runs), [&](int64_t, int64_t task) { ++runs[task]; });
      ASSERT_THAT(runs, Each(1)) << threads << " threads, kernel " << kernel;
    }
  }
}

TEST(ThreadPool, RunsMoreTasksThanOneRoundHolds) {
  std::vector<int> runs(300'001);
  Pool(2).run(std::ssize(runs), [&](int64_t, int64_t task) { ++runs[task]; });
  EXPECT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
}

TEST(ThreadPool, DealsTheSameContiguousSharesEachTime) {
  Pool pool(3);
  for (int kernel = 0; kernel < 5; ++kernel) {
    // The threads go in lockstep, so none is ever free to steal.
    std::atomic<int> started = 0;
    std::vector<int64_t> owners(6);
    pool.run(6, [&](int64_t thread, int64_t task) {
      owners[task] = thread;
      await(started, started++ / 3 * 3 + 3);
    });
    EXPECT_THAT(owners, testing::ElementsAre(0, 0, 1, 1, 2, 2));
    std::this_thread::sleep_for(std::chrono::milliseconds(kernel)); // Lets workers fall asleep.
  }
}

TEST(ThreadPool, StealsFromAThreadThatIsHeldUp) {
  Pool pool(2);
  std::atomic<int> done = 0;
  std::vector<int64_t> owners(8);
  pool.run(8, [&](int64_t thread, int64_t task) {
    owners[task] = thread;
    if (task == 0)
      await(done, 7);
    ++done;
  });
  EXPECT_THAT(std::vector(owners.begin() + 1, owners.end()), Each(1));
}

TEST(ThreadPool, WorkersFlushSubnormalsAndTakeOnlyTheirOwnFaults) {
  Pool pool(2);
  std::atomic<int> started = 0;
  float tiny = 1;
  sigset_t blocked{};
  pool.run(2, [&](int64_t thread, int64_t) {
    ++started;
    await(started, 2);
    if (thread == 1) {
      const volatile float smallest = FLT_MIN;
      tiny = smallest / 2;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    }
  });
  EXPECT_EQ(tiny, 0);
  EXPECT_TRUE(sigismember(&blocked, SIGINT));
  EXPECT_FALSE(sigismember(&blocked, SIGBUS));
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_FALSE(sigismember(&blocked, SIGINT));
}

TEST(ThreadPool, WorksInAForkedChild) {
  auto pool = std::make_unique<Pool>(3);
  const auto child = [&] {
    int done = 0;
    pool->run(42, [&](int64_t, int64_t) { ++done; });
    pool.reset();
    _exit(done);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(42), "");
}

} // namespace
} // namespace tinyc::runtime
