// The contract between generated code and the runtime that is linked with it.

#pragma once

#include <stdint.h>

#include <string_view>

namespace tinyc::abi {

/// What the runtime tells a function. Row i of a batch is, unless `sample` is set, bound row
/// `firstRow + min(i, validRows - 1)`.
struct Control {
  int64_t seed;
  /// Updates done so far.
  int64_t step;
  int64_t totalSteps;
  /// At least 1.
  int64_t stepsPerEpoch;
  /// Which of the step's accumulated batches this is.
  int64_t part;
  /// Nonzero: the model's sampler picks a training batch among the bound rows.
  int64_t sample;
  int64_t boundRows;
  int64_t firstRow;
  int64_t validRows;
  /// The place of the batch's first row: in training, among all the rows of the step; otherwise,
  /// in the data. Samplers and random numbers go by it.
  int64_t rowOffset;
  /// How many processes train together. Their batches take turns among the rows of a step.
  int64_t ranks;
  float rateScale;
};

/// Indices into a kernel's `spaces`. On a CPU, `Frozen` is the state that no function writes and
/// that the library holds. The spaces from `State` to that one are aligned to `alignment`.
/// Input i's bound rows are at `FirstInput + i`: dense, and aligned only to their element.
enum Space : uint8_t { ControlBlock, State, Workspace, Constants, Frozen, FirstInput };

constexpr int64_t alignment = 64;

/// The instructions that a CPU's code needs. Each level of a family has those of the levels before
/// it. The first four are the x86-64 psABI's.
// clang-format off
enum Level : int64_t {
  X86V1 = 1, X86V2, X86V3, X86V4, X86Bf16, X86Amx,
  ArmV8, ArmBf16,
  WasmSimd, WasmRelaxed
};
// clang-format on

constexpr const char *nameOfLevel(int64_t level) {
  constexpr const char *names[] = {"x86-64",         "x86-64-v2",     "x86-64-v3", "x86-64-v4",
                                   "x86-64-v4-bf16", "x86-64-v4-amx", "aarch64",   "aarch64-bf16",
                                   "wasm32",         "wasm32-relaxed"};
  return names[level - 1];
}

/// What the runtime does between two kernels of a distributed function: before the one numbered
/// `kernel`, it starts to sum one of the function's buckets over the ranks, or waits for the sum.
struct Exchange {
  enum Action : int64_t { Start, Wait };

  int64_t kernel;
  Action action;
  int64_t bucket;
};

/// On a kernel: it and the next ones, `kernels` in all, run `count` times. Zeros on any other.
struct Loop {
  int64_t kernels, count;
};

/// Calls `run` with the place of each of `kernels[first]` to `kernels[end - 1]`, as often as their
/// loops say. Stops as soon as that gives something other than zero, and gives that.
template <typename Kernels, typename Run>
auto runInOrder(const Kernels &kernels, int64_t first, int64_t end, Run run) -> decltype(run(0)) {
  for (int64_t i = first, next = 0; i < end; i = next) {
    const Loop loop = kernels[i].loop.count ? kernels[i].loop : Loop{1, 1};
    next = i + loop.kernels;
    for (int64_t iteration = 0; iteration < loop.count; ++iteration) {
      if (const auto status = run(i))
        return status;
      if (const auto status = runInOrder(kernels, i + 1, next, run))
        return status;
    }
  }
  return {};
}

/// One value in the formula that makes a reported loss or metric from the results of several calls.
struct Term {
  // clang-format off
  enum Kind : int64_t {
    Total, Average, Number,
    Neg, Abs, Sqrt, Exp, Log, Add, Sub, Mul, Div, Pow, Max, Min, Eq, Ne, Lt, Le, Gt, Ge, Select
  };
  // clang-format on

  Kind kind;
  /// Of the result that a `Total` sums over the calls, or an `Average` weighs by their rows.
  int64_t offset;
  double number;
  /// An operator's, by their places among the earlier terms.
  int64_t operands[3];
};

struct Operator {
  /// As the `tiny` dialect spells it.
  std::string_view name;
  Term::Kind kind;
  int64_t operands;
};

/// Null if formulas have no such operator.
inline const Operator *findOperator(std::string_view name) {
  using enum Term::Kind;
  static constexpr Operator operators[] = {
      {"neg", Neg, 1}, {"abs", Abs, 1}, {"sqrt", Sqrt, 1}, {"exp", Exp, 1},      {"log", Log, 1},
      {"add", Add, 2}, {"sub", Sub, 2}, {"mul", Mul, 2},   {"div", Div, 2},      {"pow", Pow, 2},
      {"max", Max, 2}, {"min", Min, 2}, {"eq", Eq, 2},     {"ne", Ne, 2},        {"lt", Lt, 2},
      {"le", Le, 2},   {"gt", Gt, 2},   {"ge", Ge, 2},     {"select", Select, 3}};
  for (const Operator &op : operators)
    if (op.name == name)
      return &op;
  return nullptr;
}

/// Runs one task. `scratch` is aligned, belongs to the calling thread and holds nothing on entry.
using KernelFunction = void (*)(void *const *spaces, void *scratch, int64_t task);

} // namespace tinyc::abi
