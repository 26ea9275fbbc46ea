#include "tools/tinyc-run/support/Machine.h"

#include "tools/tinyc-run/support/Bytes.h"

#include <algorithm>
#include <barrier>
#include <cstdlib>
#include <functional>
#include <thread>
#include <unistd.h>
#include <vector>

namespace tinyc::run {
namespace {

constexpr int64_t rounds = 1 << 20;

using Floats4 [[gnu::vector_size(16)]] = float;

/// Runs independent chains, enough to hide the latency of two FMA units, and gives their FLOPs.
template <typename Vector>
[[gnu::always_inline]] inline double multiplyAndAdd() {
  constexpr int lanes = sizeof(Vector) / sizeof(float), chains = 12;
  volatile float opaque = 0.5F;
  Vector half = Vector{} + opaque, sums[chains];
  for (Vector &sum : sums)
    sum = Vector{} + opaque;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector &sum : sums)
      sum = sum * half + half;
  }
  for (Vector &sum : sums)
    for (int lane = 0; lane < lanes; ++lane)
      opaque = sum[lane];
  return 2.0 * lanes * chains * rounds;
}

#ifdef __x86_64__
// Not one template: GCC forgets a vector's size if that depends on a template's parameter.
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

[[gnu::target("avx512f")]] double multiplyAndAdd512() { return multiplyAndAdd<Floats16>(); }
[[gnu::target("avx2,fma")]] double multiplyAndAdd256() { return multiplyAndAdd<Floats8>(); }
#endif

double multiplyAndAddWidest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return multiplyAndAdd512();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return multiplyAndAdd256();
#endif
  return multiplyAndAdd<Floats4>();
}

/// `work(thread)` gives the amount that it did. The best trial counts: noise only ever slows.
double bestRate(int64_t threads, int trials, const std::function<double(int64_t)> &work) {
  std::vector<double> amounts(threads);
  double best = 0;
  Stopwatch watch;
  std::barrier endOfTrial(threads, [&]() noexcept {
    double total = 0;
    for (double amount : amounts)
      total += amount;
    best = std::max(best, total / watch.lap());
  });
  std::vector<std::jthread> pool;
  pool.reserve(threads);
  for (int64_t thread = 0; thread < threads; ++thread)
    pool.emplace_back([&, thread] {
      for (int trial = 0; trial < trials; ++trial) {
        amounts[thread] = work(thread);
        endOfTrial.arrive_and_wait();
      }
    });
  pool.clear();
  return best;
}

} // namespace

int64_t peakMemoryBytes() {
  // Not getrusage, whose figure starts from that of the process that started this one.
  constexpr std::string_view key = "VmHWM:";
  if (access("/proc/self/status", R_OK) != 0)
    return 0;
  std::string status(readFile("/proc/self/status").view());
  size_t line = status.find(key);
  return line == std::string::npos ? 0
                                   : 1024 * std::strtoll(&status[line + key.size()], nullptr, 10);
}

Peaks measurePeaks(int64_t threads) {
  constexpr int64_t mebibyte = 1 << 20;
  int64_t bytes = std::clamp(4 * sysconf(_SC_LEVEL3_CACHE_SIZE), 128 * mebibyte, 512 * mebibyte);
  int64_t share = bytes / threads / int64_t{sizeof(float)};
  Buffer memory;
  auto *values = reinterpret_cast<float *>(memory.extend(bytes));

  auto stream = [&](int64_t thread) {
    for (float *value = values + thread * share, *end = value + share; value != end; ++value)
      *value += 1;
    return 2.0 * share * sizeof(float);
  };
  return {bestRate(threads, 40, [](int64_t) { return multiplyAndAddWidest(); }),
          bestRate(threads, 6, stream)};
}

} // namespace tinyc::run
