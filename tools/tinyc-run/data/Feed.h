#pragma once

#include "tinyc/Session.h"
#include "tools/tinyc-run/data/Dataset.h"

namespace tinyc::run {

class Stream;

/// A dataset in the form that a session takes: bound in place or, with image folders, pulled a
/// batch at a time.
class Feed {
public:
  /// Uses the session's seed, so a checkpoint must be resumed first.
  Feed(Dataset dataset, const Session &session);
  Feed(const Feed &) = delete;
  Feed &operator=(const Feed &) = delete;
  ~Feed();

  const Dataset &dataset() const { return contents; }
  const tinyc_data &data() const { return description; }

  /// Throws the cause of a failed call that was reading this feed, with the files named.
  [[noreturn]] void explain(const SessionError &error) const;

  /// Makes a call that reads this feed.
  template <typename Call>
  decltype(auto) attempt(Call call) const {
    try {
      return call();
    } catch (const SessionError &error) {
      explain(error);
    }
  }

  /// Where the rows hold a NaN or an infinity, in words; or empty.
  std::string findNotFinite() const { return findNotFinite(0, contents.rows); }
  std::string findNotFinite(int64_t firstRow, int64_t endRow) const;
  /// A hash of the rows and their order, whatever the files are named.
  uint32_t fingerprint() const;

private:
  Dataset contents;
  std::vector<Bytes> joined;
  std::vector<const void *> pointers;
  std::unique_ptr<Stream> stream;
  std::exception_ptr pullFailure;
  tinyc_data description;
};

} // namespace tinyc::run
