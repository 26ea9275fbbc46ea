// The entry points of runtime/cuda/Nccl.h. An all-reduce is work on a stream of the stand-in
// driver.

#include "driver/Extension.h"
#include "nccl/Clique.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>

#define FAKE_NCCL_ENTRY extern "C" [[gnu::visibility("default")]]

namespace fake_nccl {

using fake_cuda::concat;

enum Result : int {
  Success,
  CudaError,
  SystemError,
  InvalidArgument = 4,
  InvalidUsage,
  RemoteError
};

struct UniqueId {
  char name[128];
};

/// Queued work keeps it alive.
struct State {
  State(const char *name, int ranks, int rank, int device) : clique(name, ranks, rank, device) {}

  Clique clique;
  int64_t queued = 0, finished = 0;
  bool isBroken = false, isAborted = false;
};
using Communicator = std::shared_ptr<State>;

namespace {

std::string &lastError() {
  static std::string text;
  return text;
}

Result refuse(Result result, const std::string &cause) {
  lastError() = cause;
  return result;
}

/// Which all-reduce, from 1, loses its link.
int64_t breakingCall() {
  const char *text = std::getenv("FAKE_NCCL_BREAK");
  return text ? std::strtoll(text, nullptr, 10) : 0;
}

} // namespace

FAKE_NCCL_ENTRY const char *ncclGetErrorString(Result result) {
  return result == InvalidUsage  ? "invalid usage"
         : result == RemoteError ? "remote process exited or there was a network error"
                                 : "error";
}

FAKE_NCCL_ENTRY const char *ncclGetLastError(Communicator *) { return lastError().c_str(); }

FAKE_NCCL_ENTRY Result ncclGetUniqueId(UniqueId *id) {
  // All of it counts, so that a host must send all of it.
  std::random_device random;
  for (char &character : id->name)
    character = static_cast<char>('a' + random() % 26);
  id->name[0] = '/';
  id->name[sizeof id->name - 1] = '\0';
  return Success;
}

FAKE_NCCL_ENTRY Result ncclCommInitRank(Communicator **handle, int ranks, UniqueId id, int rank) {
  int device = 0;
  if (rank < 0 || rank >= ranks || ranks > Clique::mostRanks)
    return refuse(InvalidArgument, concat("there is no rank ", rank, " of ", ranks));
  if (fake_cuda::currentDevice(device) != fake_cuda::Result::Success)
    return refuse(CudaError, "no device is current");
  try {
    auto state = std::make_shared<State>(id.name, ranks, rank, device);
    if (state->clique.sharesDevices())
      return refuse(InvalidUsage, "Duplicate GPU detected");
    *handle = new Communicator(state);
    return Success;
  } catch (const fake_cuda::Failure &failure) {
    return refuse(SystemError, failure.what());
  }
}

FAKE_NCCL_ENTRY Result ncclAllReduce(const void *source, void *target, size_t count, int type,
                                     int operation, Communicator *handle,
                                     fake_cuda::Stream *stream) {
  constexpr int float32 = 7, sum = 0;
  if (type != float32 || operation != sum)
    return refuse(InvalidArgument, "only sums of float32 are implemented");
  Communicator state = *handle;
  state->isBroken |= ++state->queued == breakingCall();
  auto work = [state, count, hangs = state->isBroken](const std::byte *from, std::byte *to) {
    ++state->finished;
    if (state->isAborted)
      return;
    if (hangs)
      fake_cuda::fail(fake_cuda::Result::LaunchFailed, "this wait would never end");
    state->clique.sum(reinterpret_cast<const float *>(from), reinterpret_cast<float *>(to), count);
  };
  fake_cuda::Result result =
      fake_cuda::enqueueTransform(__func__, stream, reinterpret_cast<uint64_t>(source),
                                  reinterpret_cast<uint64_t>(target), count * sizeof(float), work);
  return result == fake_cuda::Result::Success ? Success
                                              : refuse(CudaError, "see the driver's line");
}

FAKE_NCCL_ENTRY Result ncclCommGetAsyncError(Communicator *handle, Result *state) {
  *state = (*handle)->isBroken ? refuse(RemoteError, "the link is down") : Success;
  return Success;
}

FAKE_NCCL_ENTRY Result ncclCommDestroy(Communicator *handle) {
  if ((*handle)->finished < (*handle)->queued)
    std::fputs("fake-cuda: ncclCommDestroy: an all-reduce is still queued\n", stderr);
  delete handle;
  return Success;
}

FAKE_NCCL_ENTRY Result ncclCommAbort(Communicator *handle) {
  (*handle)->isAborted = true;
  delete handle;
  return Success;
}

} // namespace fake_nccl
