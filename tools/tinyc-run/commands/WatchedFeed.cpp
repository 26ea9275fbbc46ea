#include "tools/tinyc-run/commands/WatchedFeed.h"

#include "runtime/support/Sampler.h"
#include "tools/tinyc-run/Library.h"

namespace tinyc::run {

/// A GPU gains more from a copy, since it can keep rows that are bound but not those that it pulls.
static int64_t mostBytesToCopy(const tinyc_progress &progress) {
  constexpr int64_t mebibyte = 1 << 20;
  return (progress.device ? 4096 : 256) * mebibyte / progress.ranks;
}

WatchedFeed::WatchedFeed(Dataset dataset, const Session &session)
    : feed(std::move(dataset), session), session(session), description(feed.data()) {
  if (description.pull) {
    for (const Column &column : feed.dataset().columns)
      for (const Part &part : column.parts)
        if (const auto *array = std::get_if<Array>(&part))
          watch.add(array->bytes.data());
    pullInBatches();
    return;
  }

  const tinyc_info &info = session.info();
  pointers.assign(description.inputs, description.inputs + info.input_count);
  description.inputs = pointers.data();
  batch.resize(pointers.size());
  std::vector<size_t> mapped;
  int64_t mappedRowBytes = 0;
  for (size_t i = 0; i < pointers.size(); ++i) {
    if (watch.add(pointers[i])) {
      mapped.push_back(i);
      mappedRowBytes += info.inputs[i]->bytes;
    }
  }
  if (description.rows * mappedRowBytes > mostBytesToCopy(session.progress())) {
    pullInBatches();
    return;
  }
  for (size_t i : mapped) {
    int64_t bytes = description.rows * info.inputs[i]->bytes;
    copies.push_back(makeBytes(bytes, [&](char *copy) { std::memcpy(copy, pointers[i], bytes); }));
    pointers[i] = copies.back().data();
  }
  checkFiles();
}

void WatchedFeed::pullInBatches() {
  description.user = this;
  description.pull = [](void *user, const tinyc_request *request, const void **inputs) {
    auto &self = *static_cast<WatchedFeed *>(user);
    try {
      self.read(*request, inputs);
      return 0;
    } catch (...) { // The library cannot pass it on.
      self.pullFailure = std::current_exception();
      return 1;
    }
  };
}

void WatchedFeed::read(const tinyc_request &request, const void **inputs) {
  const tinyc_data &source = feed.data();
  bool hasFailed = false;
  if (source.pull)
    hasFailed = source.pull(source.user, &request, inputs) != 0;
  else
    gather(request, inputs);
  checkFiles();
  if (hasFailed)
    feed.explain({TINYC_ERROR_DATA, "the rows cannot be read"});
}

void WatchedFeed::gather(const tinyc_request &request, const void **inputs) {
  std::optional<runtime::Sampler> sampler;
  if (request.training && description.rows > 0)
    sampler.emplace(runtime::Sampler::Recipe{session.info().sampler, session.progress().seed,
                                             description.rows, rowsPerStep(session)},
                    request.step);
  for (size_t i = 0; i < pointers.size(); ++i) {
    if (!pointers[i])
      continue;
    int64_t bytes = session.info().inputs[i]->bytes;
    batch[i].resize(request.rows * bytes);
    for (int64_t at = 0; at < request.rows; ++at) {
      int64_t row =
          sampler ? sampler->pick(request.part * request.rows + at) : request.first_row + at;
      std::memcpy(&batch[i][at * bytes], static_cast<const char *>(pointers[i]) + row * bytes,
                  bytes);
    }
    inputs[i] = batch[i].data();
  }
}

void WatchedFeed::explain(const SessionError &error) const {
  if (pullFailure)
    std::rethrow_exception(pullFailure);
  feed.explain(error);
}

} // namespace tinyc::run
