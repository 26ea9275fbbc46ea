#include "runtime/cpu/Threads.h"

#include "runtime/cpu/Quotas.h"
#include "runtime/platform/System.h"

#include <algorithm>

namespace tinyc::runtime {

tinyc_status countThreads(const tinyc_options &options, const tinyc_collectives &ranks,
                          int64_t &threads, Error &error) {
  constexpr int64_t maxThreads = 4096;
  if (options.threads < 0 || options.threads > maxThreads)
    return error.fail(TINYC_ERROR_ARGUMENT, "the number of threads must be 1 to %jd, not %jd",
                      maxThreads, options.threads);
  // A launcher may have bound this rank to its share already, or to any other set of cores.
  const int64_t own = availableCores();
  const int64_t shared = ranks.local_cores ? std::min(ranks.local_cores, coreLimit()) : own;
  threads = options.threads && hasThreads ? options.threads
                                          : std::clamp<int64_t>(shared / ranks.local_ranks, 1, own);
  return TINYC_OK;
}

} // namespace tinyc::runtime
