#include "compiler/targets/vulkan/Backend.h"

#include "compiler/targets/common/Generate.h"
#include "compiler/targets/vulkan/Convert.h"

#include "mlir/Target/SPIRV/Serialization.h"

#include <spirv-tools/linker.hpp>
#include <spirv-tools/optimizer.hpp>

namespace tinyc::compiler::vulkan {
namespace {

using Words = std::vector<uint32_t>;

constexpr spv_target_env environment = SPV_ENV_VULKAN_1_2;

spvtools::MessageConsumer reportAt(Location location, const std::string &subject) {
  return [=](spv_message_level_t level, const char *, const spv_position_t &, const char *message) {
    if (level <= SPV_MSG_ERROR)
      emitError(location) << "the SPIR-V of " << subject << " is invalid: " << message;
  };
}

std::string bytesOf(const Words &words) {
  return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)};
}

/// MLIR keeps what loops carry in variables, which become values here. Unrolling and scheduling
/// are left to the driver, which knows the device.
bool optimize(Words &words, const spvtools::MessageConsumer &report) {
  spvtools::Optimizer optimizer(environment);
  optimizer.SetMessageConsumer(report);
  optimizer.RegisterPass(spvtools::CreateSSARewritePass())
      .RegisterPass(spvtools::CreateSimplificationPass())
      .RegisterPass(spvtools::CreateAggressiveDCEPass())
      .RegisterPass(spvtools::CreateBlockMergePass())
      .RegisterPass(spvtools::CreateCompactIdsPass());
  return optimizer.Run(words.data(), words.size(), &words, {}, /*skip_validation=*/true);
}

LogicalResult generateModule(gpu::Kernel &kernel, std::string &contents) {
  const auto report = reportAt(kernel.module->getLoc(), "kernel " + kernel.symbol);
  const FailureOr<spirv::ModuleOp> module = convertToSpirv(kernel);
  SmallVector<uint32_t> serialized;
  if (failed(module) || failed(spirv::serialize(*module, serialized)))
    return failure();
  kernel.module = nullptr;
  Words words(serialized.begin(), serialized.end());
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(report);
  if (!optimize(words, report) || !tools.Validate(words))
    return failure();
  contents = bytesOf(words);
  return success();
}

} // namespace

FailureOr<std::vector<std::string>> generate(MutableArrayRef<gpu::Kernel> kernels) {
  if (kernels.empty())
    return std::vector<std::string>();
  return generateEach(kernels.front().module->getContext(), kernels, generateModule);
}

FailureOr<std::string> join(Location location, ArrayRef<std::string> modules) {
  std::vector<Words> parts;
  for (const std::string &module : modules)
    std::memcpy(parts.emplace_back(module.size() / sizeof(uint32_t)).data(), module.data(),
                module.size());
  spvtools::Context context(environment);
  context.SetMessageConsumer(reportAt(location, "the joined kernels"));
  Words words;
  if (spvtools::Link(context, parts, &words) != SPV_SUCCESS)
    return failure();
  return bytesOf(words);
}

} // namespace tinyc::compiler::vulkan
