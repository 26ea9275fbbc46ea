// The contract between generated code and the runtime that is linked with it.

#pragma once

#include <stdint.h>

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

/// Indices into a kernel's `spaces`. State, workspace and constants are aligned to `alignment`.
/// Input i's bound rows are at `FirstInput + i`: dense, and aligned only to their element.
enum Space : uint8_t { ControlBlock, State, Workspace, Constants, FirstInput };

constexpr int64_t alignment = 64;

/// What the runtime does between two kernels of a distributed function: before the one numbered
/// `kernel`, it starts to sum one of the function's buckets over the ranks, or waits for the sum.
struct Exchange {
  enum Action : int64_t { Start, Wait };

  int64_t kernel;
  Action action;
  int64_t bucket;
};

/// Runs one task. `scratch` is aligned, belongs to the calling thread and holds nothing on entry.
using KernelFunction = void (*)(void *const *spaces, void *scratch, int64_t task);

} // namespace tinyc::abi
