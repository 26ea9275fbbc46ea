#include "compiler/Architecture.h"

#include "runtime/platform/Processor.h"

namespace tinyc::compiler {
namespace {

constexpr Platform x86{.triple = "x86_64-unknown-linux-gnu",
                       .format = Platform::Elf,
                       .emulation = "elf_x86_64",
                       .firstGlibc = "2.2.5"};

constexpr Platform arm{.triple = "aarch64-unknown-linux-gnu",
                       .format = Platform::Elf,
                       .emulation = "aarch64linux",
                       .firstGlibc = "2.17"};

/// No one object may take more than half of the addresses.
constexpr Platform wasm{.triple = "wasm32-unknown-wasi",
                        .format = Platform::Wasm,
                        .pointerBytes = 4,
                        .mostBytes = INT32_MAX,
                        .hasRanks = false};

// An engine gives WebAssembly's vectors the host's registers, less one for itself.
// clang-format off
constexpr Architecture table[] = {
  {.level = abi::X86V1, .platform = x86, .processor = "x86-64",
   .registers = 16, .cacheKibibytes = 256, .hasFma = false},
  {.level = abi::X86V2, .platform = x86, .processor = "x86-64-v2",
   .registers = 16, .cacheKibibytes = 256, .hasFma = false},
  {.level = abi::X86V3, .platform = x86, .processor = "x86-64-v3",
   .lanes = 8, .registers = 16, .cacheKibibytes = 512},
  {.level = abi::X86V4, .platform = x86, .processor = "x86-64-v4",
   .lanes = 16, .registers = 32, .cacheKibibytes = 1024},
  {.level = abi::X86Bf16, .platform = x86, .processor = "x86-64-v4", .features = "+avx512bf16",
   .lanes = 16, .registers = 32, .cacheKibibytes = 1024,
   .multiplier = Multiplier::Bf16Dot, .dotIntrinsic = "llvm.x86.avx512bf16.dpbf16ps.512"},
  {.level = abi::X86Amx, .platform = x86, .processor = "x86-64-v4",
   .features = "+avx512bf16,+amx-tile,+amx-bf16",
   .lanes = 16, .registers = 32, .cacheKibibytes = 2048,
   .multiplier = Multiplier::Amx},

  {.level = abi::ArmV8, .platform = arm, .processor = "generic",
   .registers = 32, .cacheKibibytes = 512, .multipliesByLane = true},
  {.level = abi::ArmBf16, .platform = arm, .processor = "generic", .features = "+v8.2a,+bf16",
   .registers = 32, .cacheKibibytes = 1024, .multipliesByLane = true,
   .multiplier = Multiplier::Bf16Dot, .dotIntrinsic = "llvm.aarch64.neon.bfdot"},

  {.level = abi::WasmSimd, .platform = wasm, .processor = "generic", .features = "+simd128",
   .registers = 15, .cacheKibibytes = 256, .hasFma = false, .loadsFirst = true},
  {.level = abi::WasmRelaxed, .platform = wasm, .processor = "generic",
   .features = "+simd128,+relaxed-simd",
   .registers = 15, .cacheKibibytes = 256, .hasFma = false, .loadsFirst = true},
};
// clang-format on

} // namespace

llvm::ArrayRef<Architecture> architectures() { return table; }

const Architecture &hostArchitecture() { return architectureAt(runtime::processorLevel()); }

} // namespace tinyc::compiler
