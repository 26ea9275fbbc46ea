#pragma once

#include "tools/tinyc-run/data/Sampler.h"
#include "tools/tinyc-run/support/Random.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace tinyc::run {

/// Answers a session's requests for rows. Worker threads prepare the next few requests ahead of
/// time; that only saves time, since a batch is a function of its request alone.
class Stream {
public:
  struct Plan {
    Sampler::Settings sampling;
    /// By input; 0 for one that is not read.
    std::vector<int64_t> rowBytes;
    int64_t threads = 1;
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
  Sampler sampler;
  /// The size of a whole batch outside training, as far as requests have shown it.
  int64_t orderedBatch = 0;
  std::shared_ptr<Batch> delivered;

  /// Guards the queue, and the progress of every batch.
  std::mutex mutex;
  std::condition_variable_any workQueued, batchFinished;
  std::deque<std::shared_ptr<Batch>> queue;
  /// Last, so that they are joined before anything that they use goes.
  std::vector<std::jthread> workers;
};

} // namespace tinyc::run
