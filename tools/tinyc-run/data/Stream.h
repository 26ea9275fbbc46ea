#pragma once

#include "runtime/support/Sampler.h"
#include "tools/tinyc-run/support/Random.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tinyc::run {

/// Answers a session's requests for rows. Worker threads prepare the next few requests ahead of
/// time; that only saves time, since a batch is a function of its request alone.
class Stream {
public:
  struct Plan {
    runtime::Sampler::Recipe sampling;
    /// By input; 0 for one that is not read.
    std::vector<int64_t> rowBytes;
    int64_t threads = 1;
    /// A session asks for one batch of every so many.
    int64_t ranks = 1;
  };

  /// Writes one row of one input, on any thread. It gets a generator only in training.
  using RowReader = std::function<void(size_t input, int64_t row,
                                       std::optional<Random> augmentation, char *destination)>;

  Stream(Plan plan, RowReader readRow);

  /// Points `inputs` at the rows, which last until the next call. If rows could not be read, it
  /// throws what the first of them threw.
  void pull(const tinyc_request &request, const void **inputs);

private:
  struct Batch;

  tinyc_request successor(const tinyc_request &request) const;
  void enqueue(const tinyc_request &request);
  void work(const std::stop_token &stop);
  void fill(Batch &batch, int64_t index) const;

  const Plan plan;
  const RowReader readRow;
  /// Where a pass outside training begins, with a whole batch unless it has no other.
  std::optional<tinyc_request> firstOfPass;
  std::shared_ptr<Batch> delivered;

  /// Guards the queue, and the progress of every batch.
  std::mutex mutex;
  std::condition_variable_any workQueued, batchFinished;
  std::deque<std::shared_ptr<Batch>> queue;
  /// Last, so that they are joined before anything that they use goes.
  std::vector<std::jthread> workers;
};

} // namespace tinyc::run
