#include "runtime/Abi.h"
#include "runtime/platform/Processor.h"

namespace tinyc::runtime {

/// An engine refuses a module with instructions that it lacks, so what runs has all it needs.
int64_t processorLevel() { return abi::WasmRelaxed; }
bool canRun(int64_t) { return true; }

/// WebAssembly has one mode, which keeps subnormal numbers.
uint64_t ownFloatMode() { return 0; }
uint64_t exchangeFloatMode(uint64_t mode) { return mode; }

} // namespace tinyc::runtime
