#pragma once

#include "runtime/cuda/Nccl.h"
#include "runtime/ranks/Ranks.h"

namespace tinyc::runtime::nccl {

/// One GPU's place among those of all ranks. Every call needs that GPU's context to be current.
class Communicator {
public:
  explicit Communicator(Error &error) : error(error) {}

  /// Loads NCCL and joins the other ranks, on all of them together.
  tinyc_status open(Ranks &all);
  bool isOpen() const { return handle; }
  /// Both may wait until the other ranks of this machine have made either call, or have ended.
  /// `abort` ends what is under way, while `close` needs all its work to be done.
  void abort();
  void close();

  tinyc_status sumFloats(cuda::Address source, cuda::Address target, size_t bytes,
                         cuda::Stream stream);
  /// To be called again and again, with a count from 0, by whoever waits for an all-reduce. That
  /// would never end if a link is down, nor if another rank is stuck in one of the host's messages
  /// until this one moves it along.
  tinyc_status watch(int64_t polls);

private:
  tinyc_status prepare(bool isRoot, UniqueId &id);
  Result complete(Result result);
  tinyc_status check(Result result, const char *call);

  Error &error;
  Ranks *ranks = nullptr;
  Library library;
  Handle handle = nullptr;
};

} // namespace tinyc::runtime::nccl
