// The entry points of runtime/cuda/Nccl.h. An all-reduce is work on a stream of the stand-in
// driver.

#include "driver/Extension.h"
#include "nccl/Clique.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <random>
#include <utility>

#define FAKE_NCCL_ENTRY extern "C" [[gnu::visibility("default")]]

namespace fake_nccl {

using fake_cuda::concat;

enum Result : int {
  Success,
  CudaError,
  SystemError,
  InvalidArgument = 4,
  InvalidUsage,
  RemoteError,
  InProgress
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
  /// What a call that returned early has yet to do. It takes two polls.
  std::function<Result()> unfinished;
  bool wasPolled = false;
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

Result doNowOrLater(State &state, const std::function<Result()> &work) {
  if (state.unfinished)
    return refuse(InvalidArgument, "the call before this one is still in progress");
  const char *blocking = std::getenv("NCCL_COMM_BLOCKING");
  if (!blocking || std::strcmp(blocking, "0") != 0)
    return work();
  state.unfinished = work;
  state.wasPolled = false;
  return InProgress;
}

Result leave(const char *call, Communicator *handle) {
  if (const char *trace = std::getenv("FAKE_CUDA_TRACE"))
    std::ofstream(trace, std::ios::app) << call << '\n';
  if (!(*handle)->clique.leave())
    std::fprintf(stderr, "fake-cuda: %s: another rank stays, so this would never end\n", call);
  delete handle;
  return Success;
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
    return doNowOrLater(*state, [] { return Success; });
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
  return doNowOrLater(*state, [=] {
    fake_cuda::Result result = fake_cuda::enqueueTransform(
        "ncclAllReduce", stream, reinterpret_cast<uint64_t>(source),
        reinterpret_cast<uint64_t>(target), count * sizeof(float), work);
    return result == fake_cuda::Result::Success ? Success
                                                : refuse(CudaError, "see the driver's line");
  });
}

FAKE_NCCL_ENTRY Result ncclCommGetAsyncError(Communicator *handle, Result *result) {
  State &state = **handle;
  if (state.unfinished)
    *result =
        std::exchange(state.wasPolled, true) ? std::exchange(state.unfinished, {})() : InProgress;
  else
    *result = state.isBroken ? refuse(RemoteError, "the link is down") : Success;
  return Success;
}

FAKE_NCCL_ENTRY Result ncclCommDestroy(Communicator *handle) {
  if ((*handle)->finished < (*handle)->queued)
    std::fputs("fake-cuda: ncclCommDestroy: an all-reduce is still queued\n", stderr);
  return leave(__func__, handle);
}

FAKE_NCCL_ENTRY Result ncclCommAbort(Communicator *handle) {
  (*handle)->isAborted = true;
  return leave(__func__, handle);
}

} // namespace fake_nccl
