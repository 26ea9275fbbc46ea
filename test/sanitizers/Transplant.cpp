#include "test/sanitizers/Transplant.h"

#include "runtime/Device.h"

#include <string_view>

extern "C" const tinyc_api tinyc_runtime_api;
extern "C" const tinyc::abi::Backend tinyc_cpu_backend, tinyc_vulkan_backend, tinyc_cuda_backend;

namespace tinyc::test {

static const abi::Backend &backendOf(std::string_view target) {
  if (target == "cpu")
    return tinyc_cpu_backend;
  return target == "vulkan" ? tinyc_vulkan_backend : tinyc_cuda_backend;
}

Transplant::Transplant(const tinyc_model *original)
    : library(*static_cast<const abi::Library *>(original)),
      programs(library.programs.begin(), library.programs.end()) {
  twins.reserve(programs.size());
  for (abi::Program &program : programs) {
    program.backend = &backendOf(program.info->target);
    if (program.distributed) {
      program.distributed = &twins.emplace_back(*program.distributed);
      twins.back().backend = program.backend;
    }
  }
  library.programs.items = programs.data();
  library.api = &tinyc_runtime_api;
}

} // namespace tinyc::test
