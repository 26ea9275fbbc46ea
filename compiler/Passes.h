// The passes, in the order that they first run. `driver/Pipeline.cpp` gives each its flag.

#pragma once

#include "compiler/Machine.h"
#include "dialects/kernel/Kernel.h"
#include "dialects/tiny/Tiny.h"

namespace tinyc::compiler {

using namespace mlir;

struct Settings {
  Machine machine;
  bool optimize = true;
  bool winograd = true;
  bool keepGradients = false;
};

//===-- graph/: from a model to whole-tensor programs -------------------------------------===//

/// Splits `evaluate` into a function each for the loss and metrics, the outputs, and every moment.
LogicalResult deriveFunctions(ModuleOp module, const Settings &settings);

/// Works out small integer and mask arithmetic on constants, where it comes to a fill or a count.
LogicalResult foldConstants(tiny::FunctionOp function, const Settings &settings);

/// Turns each `tiny.track` and `tiny.check` whose value is used into a write or a fault.
LogicalResult expandEffects(tiny::FunctionOp function, const Settings &settings);

/// Finds attention that is written out with products and a softmax, and masks that are causal.
LogicalResult raiseAttention(tiny::FunctionOp function, const Settings &settings);

/// Rewrites attention as products and a softmax, unless its own derivative will do and it is long,
/// or a GPU has a kernel for it.
LogicalResult expandShortAttention(tiny::FunctionOp function, const Settings &settings);

/// Rewrites convolutions as Winograd's transforms around a batched product, where that is faster
/// and the operand has no outliers.
LogicalResult applyWinograd(tiny::FunctionOp function, const Settings &settings);

/// Gives `step` a `distributed` twin for several ranks, unless the recipe states their number and
/// so needs only one of the two. Every other function is left with no trace of ranks.
LogicalResult distributeStep(ModuleOp module, const Settings &settings);

/// Gives a loss or a metric that covers several batches a formula of sums over their rows.
LogicalResult poolReports(tiny::FunctionOp function, const Settings &settings);

/// Has each batch of a step that accumulates, or runs on several ranks, divide a mean over counted
/// targets by the count of the whole step.
LogicalResult weighCountedMeans(ModuleOp module, const Settings &settings);

/// Has prediction count the NaNs that an argmax, a comparison or a cast would hide.
LogicalResult countHiddenNans(tiny::FunctionOp function, const Settings &settings);

/// Keeps a short batch's missing rows out of every reduction, or records why it cannot.
LogicalResult maskShortBatches(tiny::FunctionOp function, const Settings &settings);

/// Where only a slice of a result is read, computes that slice from slices of the operands.
LogicalResult hoistSlices(tiny::FunctionOp function, const Settings &settings);

/// Replaces each `tiny.grad` by the ops that compute it, in reverse mode.
LogicalResult differentiate(tiny::FunctionOp function, const Settings &settings);

/// Takes a few rows at a time through a large product, its cross-entropy and their gradients.
LogicalResult chunkLogits(tiny::FunctionOp function, const Settings &settings);

/// Turns optimizers' rules into state and writes. With accumulation they move to `update`. In a
/// distributed function they take each gradient's mean over the ranks.
LogicalResult expandOptimizers(ModuleOp module, const Settings &settings);

/// Averages each result and each write that could differ between ranks, so that all ranks hold one
/// state, and all fail if one does.
LogicalResult averageOverRanks(tiny::FunctionOp function, const Settings &settings);

/// Updates only the entries of a table that were looked up, where the others would not change.
LogicalResult sparsifyUpdates(tiny::FunctionOp function, const Settings &settings);

/// Replaces each `tiny.input` by the rows that the sampler or the runtime picks.
LogicalResult sampleRows(tiny::FunctionOp function, const Settings &settings);

/// Rewrites the attention that is left as a scan over blocks of its scores, unless a GPU has a
/// kernel for it.
LogicalResult expandLongAttention(tiny::FunctionOp function, const Settings &settings);

/// Rewrites each `tiny.argsort` as comparisons, by the method that suits its sizes.
LogicalResult expandSorts(tiny::FunctionOp function, const Settings &settings);

/// Turns each `tiny.scan` into a `body` function and a `tiny.repeat`.
LogicalResult outlineLoops(ModuleOp module, const Settings &settings);

/// Rewrites composite ops and special cases as primitives, and drops repeated and unused ones.
LogicalResult simplifyGraph(tiny::FunctionOp function, const Settings &settings);

/// Afterwards each contraction computes every element of its result at one point of its loops.
LogicalResult normalizeContractions(tiny::FunctionOp function, const Settings &settings);

//===-- lower/ and fuse/: from ops to loop nests ------------------------------------------===//

/// Gives each tensor op a nest of its own.
LogicalResult lowerToNests(tiny::FunctionOp function, const Settings &settings);

/// Makes short reductions, such as pooling, elementwise, so that they fuse like any other.
LogicalResult unrollReductions(tiny::FunctionOp function, const Settings &settings);

/// Computes elementwise nests where they are read, if that is cheaper than storing them.
LogicalResult inlineProducers(tiny::FunctionOp function, const Settings &settings);

/// Splits loops so that the quotients and remainders of reshapes leave the subscripts.
LogicalResult refineLoops(tiny::FunctionOp function, const Settings &settings);

/// Computes attention's scores again in the backward pass, instead of keeping them.
LogicalResult recomputeScores(tiny::FunctionOp function, const Settings &settings);

/// Moves elementwise nests into their producers, and joins reductions over the same data.
LogicalResult mergeNests(tiny::FunctionOp function, const Settings &settings);

/// Recomputes large, cheap tensors in the backward pass instead of keeping them.
LogicalResult rematerialize(tiny::FunctionOp function, const Settings &settings);

//===-- layout/, schedule/ and memory/: how and where -------------------------------------===//

/// Orders the axes of every tensor and all state, copying operands that are wanted two ways.
LogicalResult assignLayouts(ModuleOp module, const Settings &settings);

/// Lets an innermost loop that is shorter than a vector join the loop around it.
LogicalResult widenInnerLoops(tiny::FunctionOp function, const Settings &settings);

/// Gathers the nests around attention's scores into a launch that holds one tile of them at a time.
LogicalResult tileScores(tiny::FunctionOp function, const Settings &settings);

/// Gathers runs of nests into launches that take a few rows through all of them, in cache.
LogicalResult groupNests(tiny::FunctionOp function, const Settings &settings);

/// Under `Precision::Bf16`, picks the tensors that are stored in it, and the products that may
/// round.
LogicalResult chooseStorage(ModuleOp module, const Settings &settings);

/// Leaves gaps in layouts whose strides would crowd a few cache sets.
LogicalResult padStrides(ModuleOp module, const Settings &settings);

/// In a small model, gives each thread the same part of a weight in every nest that touches it.
LogicalResult partitionWeights(tiny::FunctionOp function, const Settings &settings);

/// Joins loops that walk memory as one.
LogicalResult coalesceLoops(tiny::FunctionOp function, const Settings &settings);

/// Cuts long reductions into parts, for threads and for accuracy, and combines those in order.
LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings);

/// Runs the kernels of each marked block again in the backward pass, instead of keeping their
/// results.
LogicalResult recomputeBlocks(tiny::FunctionOp function, const Settings &settings);

/// Orders kernels so that memory is freed early and state is written after all that can fail.
/// A write that cannot be made in place gets a copy at the end.
LogicalResult orderKernels(tiny::FunctionOp function, const Settings &settings);

/// Gathers all-reduces into buckets. Each starts once it is full, and is awaited only where one of
/// its sums is first read.
LogicalResult bucketAllReduces(tiny::FunctionOp function, const Settings &settings);

/// Picks each nest's tasks, cache blocks and register tile.
LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings);

/// Packs a panel once, ahead of a matrix product that would pack it several times.
LogicalResult packPanels(ModuleOp module, const Settings &settings);

/// Gives every tensor its place. Tensors that are never live together share memory.
LogicalResult planMemory(ModuleOp module, const Settings &settings);

} // namespace tinyc::compiler
