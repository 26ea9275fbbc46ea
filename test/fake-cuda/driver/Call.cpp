#include "driver/Call.h"

#include "Settings.h"

#include <mutex>

namespace fake_cuda {
namespace {

Context &currentContext(const Driver &driver) {
  if (!driver.isInitialized)
    fail(Result::NotInitialized, "cuInit has not been called");
  if (Driver::stack().empty() || Driver::stack().back()->users == 0)
    fail(Result::InvalidContext, "this thread has no current context");
  return *Driver::stack().back();
}

} // namespace

std::vector<Context *> &Driver::stack() {
  thread_local std::vector<Context *> current;
  return current;
}

void Driver::requireDevice(int ordinal) const {
  if (!isInitialized)
    fail(Result::NotInitialized, "cuInit has not been called");
  if (ordinal < 0 || ordinal >= settings().devices)
    fail(Result::InvalidDevice, "there is no device ", ordinal);
}

void trace(const std::string &line) {
  if (std::FILE *file = settings().trace)
    std::fprintf(file, "%s\n", line.c_str());
}

Result call(const char *name, const std::function<void(Driver &)> &work) {
  static std::mutex mutex;
  static auto &driver = *new Driver; // a host may call from its own static destructors
  static uint64_t watchedCalls = 0;
  std::lock_guard lock(mutex);
  try {
    trace(name);
    if (settings().failingCall == name && ++watchedCalls == settings().failingCallNumber)
      return Result(settings().failureCode);
    work(driver);
    return Result::Success;
  } catch (const Failure &failure) {
    // A correct host meets these and deals with them; the driver's codes do not explain the rest.
    bool isRoutine = failure.code == Result::NoBinaryForGpu || failure.code == Result::NoDevice ||
                     failure.code == Result::OutOfMemory || failure.code == Result::NotReady ||
                     failure.code == Result::UnsupportedPtxVersion;
    if (!isRoutine)
      std::fprintf(stderr, "fake-cuda: %s: %s\n", name, failure.what());
    return failure.code;
  } catch (const std::bad_alloc &) {
    return Result::OutOfMemory;
  }
}

Result callInContext(const char *name, const std::function<void(Context &)> &work) {
  return call(name, [&](Driver &driver) {
    Context &context = currentContext(driver);
    if (context.fault)
      fail(context.fault->code, "after an earlier fault in ", context.fault->what());
    work(context);
  });
}

Result callToRelease(const char *name, const std::function<void(Context &)> &work) {
  return call(name, [&](Driver &driver) { work(currentContext(driver)); });
}

} // namespace fake_cuda
