// How a library describes its model to the runtime inside it. The compiler writes these structs as
// constant data, so the two always come from one version of this file.

#pragma once

#include "runtime/Abi.h"
#include "tinyc/runtime.h"

namespace tinyc::abi {

struct Backend;
struct GpuProgram;
struct Routine;

template <typename Element>
struct List {
  const Element *items;
  int64_t count;

  const Element *begin() const { return items; }
  const Element *end() const { return items + count; }
  const Element &operator[](int64_t index) const { return items[index]; }
};

/// A run of bytes in one of a device's spaces.
struct Extent {
  int64_t offset, bytes;
};

struct Kernel {
  KernelFunction entry;
  int64_t tasks;
  Loop loop;
};

/// An `f32` result that is nonzero if the call failed.
struct Fault {
  const char *message;
  int64_t offset;
};

/// Floats in the workspace that are summed over the ranks as one message.
struct Bucket {
  int64_t source, target, bytes;
  /// The bytes of each tensor in it, which a GPU may hold in different allocations.
  List<int64_t> parts;
};

struct Function {
  int64_t batch;
  /// A CPU has the one, and a GPU the other.
  List<Kernel> kernels;
  const Routine *routine;
  /// The kernels before this one write no state, and settle the loss and every fault.
  int64_t commitPoint;
  /// Only a distributed function has any. The exchanges are in order.
  List<Bucket> buckets;
  List<Exchange> exchanges;
  /// The place in `tinyc_info.kernels` of its first kernel. Its buckets follow its kernels.
  int64_t firstKernel;
  /// The inputs that it reads.
  List<int64_t> inputs;
  /// Why it cannot run on a short batch, or null if it can.
  const char *wholeBatches;

  List<Fault> faults;
  /// Where its results lie in the workspace, in the order of `tinyc_info`. There is at most one
  /// loss, and the one output of a `moments` function is its matrices. On a GPU, all but the
  /// outputs lie in the call's part of the log instead, as do the faults.
  List<int64_t> loss, rates, outputs, hiddenNans;
  List<Term> formula;
  /// The places in `formula` of the loss, and then of each metric.
  List<int64_t> reported;
};

/// Where one of `tinyc_info.state` lies.
struct Placement {
  /// `State` or `Frozen`.
  Space space;
  Extent extent;
  /// In elements, per axis.
  const int64_t *strides;
  /// Nonzero if its floats are stored as `bf16`. Hosts and files still see `f32`.
  int64_t isBf16;
  /// Where a buffer's old value waits during a step of several parts.
  int64_t backupOffset;
  /// The other names that PyTorch's files have for a tensor that is tied or shared.
  List<const char *> aliases;
  /// Nonzero if steps change it.
  int64_t isTrained;
  /// Its first values, dense, if the library holds them outside the frozen space.
  const void *initial;
  /// Nonzero if the host must give its first values.
  int64_t isRequired;

  bool isEmbedded() const { return initial || space == Frozen; }
};

struct Whitening {
  const Function *moments;
  /// The weight's place in `tinyc_info.state`.
  int64_t weight;
  double eps;
};

/// The model, compiled for one architecture.
struct Program {
  const tinyc_info *info;
  const Backend *backend;
  /// Null on a CPU.
  const GpuProgram *gpu;
  /// What the kernels need: a `Level`, or a compute capability such as 80.
  int64_t archLevel;
  /// Null where the model has none. In a step that accumulates, `count` sees every part before
  /// `step` sees the first, and `update` follows the last.
  const Function *init, *count, *step, *update, *evaluate, *predict;
  List<Whitening> whitenings;
  List<Placement> placements;
  const void *constants;
  List<char> frozen;
  /// Multiples of `alignment`. The state space includes the backups.
  int64_t stateBytes, workspaceBytes, scratchBytesPerThread;
  /// What several ranks run instead, if that is another program.
  const Program *distributed;
  /// A hash of the code, the constants and the layout of the state.
  int64_t fingerprint;
  /// A hash of that layout alone, with the names.
  int64_t stateLayout;
};

struct Library : tinyc_model {
  /// The most demanding first.
  List<Program> programs;
};

/// A descriptor needs two symbols from the runtime: its `tinyc_api`, and `tinyc_<target>_backend`.
/// The other back ends are thus never linked.
constexpr char apiSymbol[] = "tinyc_runtime_api";

} // namespace tinyc::abi
