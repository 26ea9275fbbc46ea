#include "tools/tinyc-run/data/Stream.h"

#include <algorithm>

namespace tinyc::run {

/// With the one in use, this bounds the memory.
constexpr size_t batchesAhead = 2;

struct Stream::Batch {
  tinyc_request request{};
  std::vector<std::unique_ptr<char[]>> inputs;

  int64_t claimed = 0, finished = 0;
  int64_t firstFailed = INT64_MAX;
  std::exception_ptr failure;

  bool answers(const tinyc_request &other) const {
    if (!request.training != !other.training || request.rows != other.rows)
      return false;
    return request.training ? request.step == other.step && request.part == other.part
                            : request.first_row == other.first_row;
  }
};

Stream::Stream(Plan plan, RowReader readRow) : plan(std::move(plan)), readRow(std::move(readRow)) {
  for (int64_t i = 0; i < this->plan.threads; ++i)
    workers.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

void Stream::pull(const tinyc_request &request, const void **inputs) {
  delivered.reset();
  if (!request.training && !firstOfPass)
    firstOfPass = request;

  std::unique_lock lock(mutex);
  if (queue.empty() || !queue.front()->answers(request)) {
    queue.clear();
    enqueue(request);
  }
  while (queue.size() <= batchesAhead)
    enqueue(successor(queue.back()->request));
  workQueued.notify_all();
  batchFinished.wait(lock, [&] { return queue.front()->finished == request.rows; });
  delivered = std::move(queue.front());
  queue.pop_front();

  if (delivered->failure)
    std::rethrow_exception(delivered->failure);
  for (size_t i = 0; i < plan.rowBytes.size(); ++i)
    inputs[i] = delivered->inputs[i].get();
}

tinyc_request Stream::successor(const tinyc_request &request) const {
  tinyc_request next = request;
  if (request.training) {
    next.part = (request.part + plan.ranks) % (plan.sampling.rowsPerStep / request.rows);
    next.step += next.part <= request.part;
    return next;
  }
  next.first_row += plan.ranks * firstOfPass->rows;
  next.rows = std::min(firstOfPass->rows, plan.sampling.rows - next.first_row);
  // After the last rows comes the next evaluation.
  return next.rows > 0 ? next : *firstOfPass;
}

void Stream::enqueue(const tinyc_request &request) {
  auto batch = std::make_shared<Batch>();
  batch->request = request;
  for (int64_t bytes : plan.rowBytes)
    batch->inputs.push_back(bytes ? std::make_unique_for_overwrite<char[]>(request.rows * bytes)
                                  : nullptr);
  queue.push_back(std::move(batch));
}

void Stream::work(const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  auto unclaimed = [&] {
    return std::ranges::find_if(queue,
                                [](auto &batch) { return batch->claimed < batch->request.rows; });
  };
  while (workQueued.wait(lock, stop, [&] { return unclaimed() != queue.end(); }) &&
         !stop.stop_requested()) {
    std::shared_ptr<Batch> batch = *unclaimed();
    int64_t index = batch->claimed++;
    std::exception_ptr failure;
    lock.unlock();
    try {
      fill(*batch, index);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();

    if (failure && index < batch->firstFailed) {
      batch->firstFailed = index;
      batch->failure = failure;
    }
    if (++batch->finished == batch->request.rows)
      batchFinished.notify_one();
  }
}

void Stream::fill(Batch &batch, int64_t index) const {
  const tinyc_request &request = batch.request;
  // Each input gets a copy, so that an image and its mask are cropped alike.
  std::optional<Random> augmentation;
  int64_t row = request.first_row + index;
  if (request.training) {
    int64_t place = request.part * request.rows + index;
    row = runtime::Sampler(plan.sampling, request.step).pick(place);
    augmentation = Random(Draw::Crop, {plan.sampling.seed, request.step, place});
  }
  for (size_t i = 0; i < plan.rowBytes.size(); ++i)
    if (batch.inputs[i])
      readRow(i, row, augmentation, &batch.inputs[i][index * plan.rowBytes[i]]);
}

} // namespace tinyc::run
