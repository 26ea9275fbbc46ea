// What an op's location says besides its place in the source. A rewrite gives new ops the location
// of the old, so these facts last through every pass with no further care.

#pragma once

#include "dialects/tiny/Tiny.h"

namespace mlir::tiny {

/// The path of the model's node that `location` belongs to; empty if it has none.
StringRef nodeAt(Location location);

/// The part of a training step that an op belongs to. A step with several losses goes through all
/// three for each.
enum class Phase : uint8_t { Forward, Backward, Update };

/// Written `loc(fused<"backward">[…])`. An op without such a mark is in the forward pass.
Location inPhase(Location location, Phase phase);
Phase phaseOf(Operation *op);
inline bool isForward(Operation *op) { return phaseOf(op) == Phase::Forward; }

/// Written `loc(fused<7>[…])`. The backward pass computes the ops of one such block again.
Location inRecomputedBlock(Location location, int64_t block);
std::optional<int64_t> recomputedBlockOf(Operation *op);

/// Written `loc(fused<unit>[…])`. Such a product's factors and result are never rounded to `bf16`.
Location inFullPrecision(Location location);
bool needsFullPrecision(Operation *op);

} // namespace mlir::tiny
