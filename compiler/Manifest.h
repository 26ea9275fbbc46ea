#pragma once

#include "compiler/Machine.h"
#include "dialects/tiny/Tiny.h"
#include "runtime/Abi.h"
#include "tinyc/runtime.h"

#include <array>
#include <string>
#include <variant>
#include <vector>

namespace tinyc::compiler {

/// All that the runtime and the generated header need to know about a model compiled for one
/// architecture. Offsets are in bytes.
struct Manifest {
  struct Tensor {
    std::string name;
    tinyc_dtype dtype = TINYC_F32;
    std::vector<int64_t> shape;
    /// As in `tinyc_tensor`.
    int64_t classes = 0;
    tinyc_prediction prediction = TINYC_NO_CLASSES;
    int64_t classAxis = -1, labelInput = -1;
  };

  struct State : Tensor {
    /// A slot is named `<parameter>/<slot>`, a gradient `<parameter>/grad` and an accumulator
    /// `<parameter>/sum`.
    mlir::tiny::StateKind kind = mlir::tiny::StateKind::Parameter;
    int64_t offset = 0;
    /// In elements, per axis of `shape`: the compiler picks the order and may leave gaps.
    std::vector<int64_t> strides;
    std::optional<double> whiteningEps;
    /// As in `abi::Placement`.
    std::vector<std::string> aliases{};
    bool isBf16 = false, isTrained = false, isRequired = false;
    abi::Space space = abi::State;
    /// Dense, and held by the module's context. Empty for state in the frozen space.
    llvm::StringRef initial{};
  };

  /// Dense and row-major, in the workspace, and valid until the next function runs.
  struct Result : Tensor {
    mlir::tiny::ResultRole role = mlir::tiny::ResultRole::Output;
    int64_t offset = 0;
    /// Entries of the first axis per row of the batch; 0 if it depends on no input.
    int64_t perRow = 0;
    /// As in `tiny.result`.
    std::vector<std::variant<double, std::string>> formula{};
  };

  /// One whole tensor that a GPU kernel reads or writes.
  struct Argument {
    /// An `abi::Space`, or `abi::FirstInput + i`.
    int64_t space = 0;
    /// Of the tensor itself, never of a part of it: the runtime may spread a space over several
    /// allocations. Both are 0 for the control block and for inputs.
    int64_t offset = 0, bytes = 0;
  };

  /// The code of one or more GPU kernels.
  struct Module {
    /// SPIR-V words, or PTX text for `archLevel`.
    std::string code;
    /// The same PTX, assembled, by architecture: 80 for sm_80.
    std::vector<std::pair<int64_t, std::string>> cubins;
  };

  /// Its tasks may run in any order and on any threads, once the kernel before it has finished.
  struct Kernel {
    std::string symbol;
    /// The model's nodes that it computes.
    std::string nodes;
    int64_t tasks = 1;
    /// Arithmetic performed, and memory read and written outside scratch, in a call of its
    /// function.
    int64_t flops = 0, bytes = 0;
    abi::Loop loop{};

    // On a GPU, `symbol` is an entry point of `modules[module]`, which kernels may share, and
    // `tasks` counts the workgroups. runtime/GpuAbi.h has the rest of the contract.
    int64_t module = 0;
    std::array<int64_t, 3> grid = {1, 1, 1}, block = {1, 1, 1};
    /// Vulkan: the workgroup memory that it declares. CUDA: its dynamic shared memory.
    int64_t sharedBytes = 0;
    std::vector<Argument> arguments;
    /// As in `abi::Launch`.
    bool isBeside = false;
  };

  /// Tensors that are summed over the ranks as one message. They lie end to end in the workspace
  /// from `source` on, and their sums likewise from `target` on.
  struct Bucket {
    /// The model's node that the last of them comes from.
    std::string nodes;
    int64_t source = 0, target = 0;
    /// Of each tensor, up to where the next one starts.
    std::vector<int64_t> bytes;
  };

  struct Function {
    mlir::tiny::FunctionKind kind = mlir::tiny::FunctionKind::Init;
    /// Whether a session uses it in one process, and on several ranks.
    bool runsAlone = true, runsDistributed = true;
    int64_t batch = 1;
    int64_t workspaceBytes = 0, scratchBytesPerThread = 0;
    std::vector<Kernel> kernels;
    std::vector<Bucket> buckets;
    /// In order.
    std::vector<abi::Exchange> exchanges;
    /// The kernels before this one write no state, and settle the loss and every fault.
    int64_t commitPoint = 0;
    std::vector<Result> results;
    /// Indices of the inputs that it reads.
    std::vector<int64_t> inputs;
    /// Why it cannot run on a short batch; empty if it can.
    std::string wholeBatches;
    /// The arithmetic of its products and convolutions as written, whatever algorithm runs them.
    int64_t flops = 0;
  };

  std::string name;
  Target target = Target::Cpu;
  /// A GPU library has one manifest, which lists all its architectures with commas.
  std::string arch;
  /// What the kernels need: an `abi::Level`, or a compute capability such as 80.
  int64_t archLevel = 1;
  std::vector<Module> modules;
  /// Each with the shape of one row.
  std::vector<Tensor> inputs;
  std::vector<State> state;
  /// A session uses at most one of each kind, except for one `moments` per whitened parameter, in
  /// graph order.
  std::vector<Function> functions;
  int64_t stateBytes = 0;
  std::vector<char> constants, frozen;
  /// As in `tinyc_info`.
  std::optional<std::string> weightsNote;

  mlir::tiny::Sampler sampler = mlir::tiny::Sampler::Shuffle;
  int64_t steps = 0, epochs = 0, evalEvery = 0, accumulate = 1, ranks = 0;
  bool evalEveryEpoch = false;
};

} // namespace tinyc::compiler
