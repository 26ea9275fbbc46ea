#pragma once

#include "tools/tinyc-run/data/Feed.h"
#include "tools/tinyc-run/support/Mapping.h"

namespace tinyc::run {

/// A feed that never lets a session see the rows of a mapped file that has changed. A step cannot
/// be undone, so the rows are copied first and the file is checked after that: all of them once, or
/// if they are many, a batch at a time.
class WatchedFeed {
public:
  WatchedFeed(Dataset dataset, const Session &session);
  WatchedFeed(const WatchedFeed &) = delete;
  WatchedFeed &operator=(const WatchedFeed &) = delete;
  ~WatchedFeed() = default;

  const Feed &source() const { return feed; }
  const tinyc_data &data() const { return description; }

  /// Fails if a file has changed.
  void checkFiles() const { watch.check(); }
  /// Answers as `tinyc_data.pull` does, whichever way the rows are bound.
  void read(const tinyc_request &request, const void **inputs);
  /// As `Feed::explain`.
  [[noreturn]] void explain(const SessionError &error) const;

private:
  void gather(const tinyc_request &request, const void **inputs);
  void pullInBatches();

  Feed feed;
  const Session &session;
  MappingWatch watch;
  /// By input, unless the feed streams them: all the rows, and those of the latest request.
  std::vector<const void *> pointers;
  std::vector<std::vector<char>> batch;
  std::vector<Bytes> copies;
  std::exception_ptr pullFailure;
  tinyc_data description;
};

} // namespace tinyc::run
