#include "runtime/cuda/Communicator.h"

#include <dlfcn.h>
#include <utility>

/// Calls NCCL, and gives a status.
#define TINYC_NCCL(function, ...) check(library.function(__VA_ARGS__), #function)

namespace tinyc::runtime::nccl {

tinyc_status Communicator::check(Result result, const char *call) {
  if (result == success)
    return TINYC_OK;
  const char *detail = library.ncclGetLastError(handle);
  return error.fail(TINYC_ERROR_DEVICE, "%s gave error %d, %s%s%s", call, result,
                    library.ncclGetErrorString(result), detail && *detail ? ": " : "",
                    detail ? detail : "");
}

/// Like the driver, NCCL stays loaded for good.
tinyc_status Communicator::prepare(bool isRoot, UniqueId &id) {
  void *loaded = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (!loaded)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "training on several GPUs needs NCCL: %s",
                      dlerror());
  const char *missing = nullptr;
  const auto resolve = [&]<typename Call>(Call &function, const char *name) {
    function = reinterpret_cast<Call>(dlsym(loaded, name));
    missing = function ? missing : name;
  };
#define TINYC_RESOLVE(name, ...) resolve(library.name, #name);
  TINYC_NCCL_FUNCTIONS(TINYC_RESOLVE)
#undef TINYC_RESOLVE
  if (missing)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "NCCL has no %s; it must be 2.13 or later", missing);
  // The other ranks are still in step, so this is not yet a failure of the device.
  return isRoot && TINYC_NCCL(ncclGetUniqueId, &id) ? TINYC_ERROR_UNSUPPORTED : TINYC_OK;
}

tinyc_status Communicator::open(Ranks &ranks) {
  alignas(int64_t) UniqueId id{};
  TINYC_TRY(ranks.meet(prepare(ranks.own() == 0, id), error));
  TINYC_TRY(ranks.broadcast(0, &id, sizeof id, error));
  Handle joined = nullptr;
  const Result result = library.ncclCommInitRank(&joined, static_cast<int>(ranks.count()), id,
                                                 static_cast<int>(ranks.own()));
  if (const tinyc_status status = check(result, "ncclCommInitRank"))
    return error.fail(status, "%s%s", error.message(),
                      result == invalidUsage ? "; each rank needs a GPU of its own" : "");
  handle = joined;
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
  return TINYC_NCCL(ncclAllReduce, reinterpret_cast<const void *>(source),
                    reinterpret_cast<void *>(target), bytes / sizeof(float), float32, sum, handle,
                    stream);
  // NOLINTEND(performance-no-int-to-ptr)
}

tinyc_status Communicator::checkHealth() {
  Result state = success;
  TINYC_TRY(TINYC_NCCL(ncclCommGetAsyncError, handle, &state));
  return check(state, "ncclAllReduce");
}

} // namespace tinyc::runtime::nccl
