#include "runtime/cuda/Communicator.h"

#include "runtime/gpu/Resolver.h"

#include <dlfcn.h>
#include <sched.h>
#include <utility>

namespace tinyc::runtime::nccl {

tinyc_status Communicator::check(Result result, const char *call) {
  if (result == success)
    return TINYC_OK;
  const char *detail = library.ncclGetLastError(handle);
  return error.fail(TINYC_ERROR_DEVICE, "%s gave error %d, %s%s%s", call, result,
                    library.ncclGetErrorString(result), detail && *detail ? ": " : "",
                    detail ? detail : "");
}

/// NCCL_COMM_BLOCKING=0 in the environment has any call return early, and nothing may follow it
/// until it is done.
Result Communicator::complete(Result result) {
  while (result == inProgress) {
    sched_yield();
    if (const Result failure = library.ncclCommGetAsyncError(handle, &result))
      return failure;
  }
  return result;
}

/// Like the driver, NCCL stays loaded for good.
tinyc_status Communicator::prepare(bool isRoot, UniqueId &id) {
  void *loaded = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (!loaded)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "training on several GPUs needs NCCL: %s",
                      dlerror());
  Resolver resolve([&](const char *name) { return dlsym(loaded, name); });
#define TINYC_RESOLVE(name, ...) resolve(library.name, #name);
  TINYC_NCCL_FUNCTIONS(TINYC_RESOLVE)
#undef TINYC_RESOLVE
  if (resolve.missing)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "NCCL has no %s; it must be 2.13 or later",
                      resolve.missing);
  // The other ranks are still in step, so this is not yet a failure of the device.
  return isRoot && check(library.ncclGetUniqueId(&id), "ncclGetUniqueId") ? TINYC_ERROR_UNSUPPORTED
                                                                          : TINYC_OK;
}

tinyc_status Communicator::open(Ranks &all) {
  ranks = &all;
  alignas(int64_t) UniqueId id{};
  TINYC_TRY(all.meet(prepare(all.own() == 0, id), error));
  TINYC_TRY(all.broadcast(0, &id, sizeof id, error));
  Result result = library.ncclCommInitRank(&handle, static_cast<int>(all.count()), id,
                                           static_cast<int>(all.own()));
  if (result == success || result == inProgress)
    result = complete(inProgress);
  else
    handle = nullptr;
  if (const tinyc_status status = check(result, "ncclCommInitRank"))
    return error.fail(status, "%s%s", error.message(),
                      result == invalidUsage ? "; each rank needs a GPU of its own" : "");
  return TINYC_OK;
}

void Communicator::abort() {
  if (handle)
    library.ncclCommAbort(std::exchange(handle, nullptr));
}

void Communicator::close() {
  if (handle)
    library.ncclCommDestroy(std::exchange(handle, nullptr));
}

tinyc_status Communicator::sumFloats(cuda::Address source, cuda::Address target, size_t bytes,
                                     cuda::Stream stream) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const Result result = library.ncclAllReduce(reinterpret_cast<const void *>(source),
                                              reinterpret_cast<void *>(target),
                                              bytes / sizeof(float), float32, sum, handle, stream);
  // NOLINTEND(performance-no-int-to-ptr)
  return check(complete(result), "ncclAllReduce");
}

tinyc_status Communicator::watch(int64_t polls) {
  // Seldom, since the time that it takes is reported.
  constexpr int64_t pollsPerAdvance = 1024;
  if (polls % pollsPerAdvance == 0)
    TINYC_TRY(ranks->advance(error));
  return check(complete(inProgress), "ncclAllReduce");
}

} // namespace tinyc::runtime::nccl
