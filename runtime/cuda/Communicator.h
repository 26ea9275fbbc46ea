#pragma once

#include "runtime/cuda/Nccl.h"
#include "runtime/ranks/Ranks.h"

namespace tinyc::runtime::nccl {

/// One GPU's place among those of all ranks. Every call needs that GPU's context to be current.
class Communicator {
public:
  explicit Communicator(Error &error) : error(error) {}

  /// Loads NCCL and joins the other ranks, on all of them together.
  tinyc_status open(Ranks &ranks);
  bool isOpen() const { return handle; }
  /// Ends what is under way without waiting for the other ranks.
  void abort();
  /// Needs all its work to be done.
  void close();

  tinyc_status sumFloats(cuda::Address source, cuda::Address target, size_t bytes,
                         cuda::Stream stream);
  /// Fails if an all-reduce has, as when a link goes down. Its stream would never finish.
  tinyc_status checkHealth();

private:
  tinyc_status prepare(bool isRoot, UniqueId &id);
  tinyc_status check(Result result, const char *call);

  Error &error;
  Library library;
  Handle handle = nullptr;
};

} // namespace tinyc::runtime::nccl
