#pragma once

#include "dialects/tiny/Tiny.h"

#include <string>
#include <vector>

namespace tinyc::compiler {

/// All that the runtime and the generated header need to know about a model compiled for one
/// architecture. Offsets are in bytes.
struct Manifest {
  /// In memory a `Bool` is a byte that holds 0 or 1.
  enum class Element { F32, I64, I32, U8, Bool };

  struct Tensor {
    std::string name;
    Element element = Element::F32;
    std::vector<int64_t> shape;
  };

  struct State : Tensor {
    /// A slot is named `<parameter>/<slot>`, a gradient `<parameter>/grad` and an accumulator
    /// `<parameter>/sum`.
    mlir::tiny::StateKind kind = mlir::tiny::StateKind::Parameter;
    int64_t offset = 0;
    /// In elements, per axis of `shape`: the compiler picks the order and may leave gaps.
    std::vector<int64_t> strides;
    std::optional<double> whiteningEps;
  };

  /// Dense and row-major, in the workspace, and valid until the next function runs.
  struct Result : Tensor {
    mlir::tiny::ResultRole role = mlir::tiny::ResultRole::Output;
    int64_t offset = 0;
    /// Entries of the first axis per row of the batch; 0 if it depends on no input.
    int64_t perRow = 0;
  };

  /// Its tasks may run in any order and on any threads, once the kernel before it has finished.
  struct Kernel {
    std::string symbol;
    /// The model's nodes that it computes.
    std::string nodes;
    int64_t tasks = 1;
    /// Arithmetic performed, and memory read and written outside scratch.
    int64_t flops = 0, bytes = 0;
  };

  struct Function {
    mlir::tiny::FunctionKind kind = mlir::tiny::FunctionKind::Init;
    int64_t batch = 1;
    std::vector<Kernel> kernels;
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
  std::string arch;
  /// The x86-64 level that the kernels need: 1 to 4.
  int64_t archLevel = 1;
  /// Each with the shape of one row.
  std::vector<Tensor> inputs;
  std::vector<State> state;
  /// At most one of each kind, except for one `moments` per whitened parameter, in graph order.
  std::vector<Function> functions;
  int64_t stateBytes = 0, workspaceBytes = 0, scratchBytesPerThread = 0;
  std::vector<char> constants;

  mlir::tiny::Sampler sampler = mlir::tiny::Sampler::Shuffle;
  int64_t steps = 0, epochs = 0, evalEvery = 0, accumulate = 1, ranks = 0;
  bool evalEveryEpoch = false;
};

} // namespace tinyc::compiler
