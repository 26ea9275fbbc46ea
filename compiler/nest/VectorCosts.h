// The price of vectorising a nest along each of its loops. Layouts are chosen by it, and then
// register tiles, so that the tile finds the loop that the layout was made for.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// How the lanes of a vector get to the elements of an access.
enum class LaneAccess : uint8_t {
  /// They are consecutive, or all the same.
  Direct,
  /// The nest transposes square tiles in registers.
  Transposed,
  /// The tensor is first copied, whole or block by block, in a layout that suits.
  Repacked,
  /// Lane by lane.
  Gathered
};

class VectorCosts {
public:
  VectorCosts(kernel::NestOp nest, const Machine &machine);

  /// Whether `access` is direct along `loop` in its tensor's present layout.
  bool isDirect(const Access &access, unsigned loop) const;

  /// Estimated cycles; without a loop, those of scalar code.
  double cyclesAlong(std::optional<unsigned> loop,
                     function_ref<LaneAccess(const Access &)> laneAccessOf) const;

  const Variation variation;

private:
  double cyclesOf(Operation &op, std::optional<unsigned> loop) const;
  int64_t distinctPointsOf(const Access &access) const;

  mutable kernel::NestOp nest;
  const Machine &machine;
  SmallVector<Access> accesses;
  DenseSet<Operation *> reducing;
};

} // namespace tinyc::compiler
