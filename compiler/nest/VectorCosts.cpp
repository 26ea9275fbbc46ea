#include "compiler/nest/VectorCosts.h"

#include "compiler/nest/Costs.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

VectorCosts::VectorCosts(NestOp nest, const Machine &machine)
    : variation(nest), nest(nest), machine(machine), accesses(accessesOf(nest)),
      reducing(reducingOpsOf(nest)) {}

bool VectorCosts::isDirect(const Access &access, unsigned loop) const {
  return llvm::is_contained({0, 1}, access.strideAlong(loop, variation));
}

/// For one vector.
double VectorCosts::cyclesOf(Operation &op, std::optional<unsigned> loop) const {
  auto varies = [&](Value value) { return loop && value && variation.varies(value, *loop); };
  if (auto dot = dyn_cast<DotOp>(op)) {
    // A register tile reuses a factor, unless both change along the vector.
    const double reloads = varies(dot.getLhs()) && varies(dot.getRhs()) ? 2 : 1;
    return machine.lanes / machine.productsPerCycle() * reloads * (varies(dot.getMask()) ? 3 : 1);
  }
  // What feeds a product hides behind it.
  if (reducing.contains(&op) && isContraction(nest))
    return 0;
  const bool differs = op.getNumResults() > 0 && varies(op.getResult(0));
  if (differs && isa<ShuffleOp>(op))
    return INFINITY;
  constexpr double instructionsPerCycle = 2;
  return (differs && isa<WithinOp, IndexOp>(op) ? 4 : costOf(&op)) / instructionsPerCycle;
}

/// In a launch, a nest reads only a slice of its tensors.
int64_t VectorCosts::distinctPointsOf(const Access &access) const {
  int64_t points = 1;
  for (auto [loop, extent] : llvm::enumerate(nest.getExtents()))
    points *= variation.varies(access.op->getResult(0), loop) ? extent : 1;
  return points;
}

double VectorCosts::cyclesAlong(std::optional<unsigned> loop,
                                function_ref<LaneAccess(const Access &)> laneAccessOf) const {
  const int64_t extent = loop ? nest.getExtents()[*loop] : 1;
  const double lanesUsed =
      static_cast<double>(extent) / llvm::divideCeilSigned(extent, machine.lanes);
  const double outputs = productOf(nest.getParallel()),
               terms = outputs * productOf(nest.getReducing());
  const bool reduces = loop && nest.isReducing(*loop);
  if (reduces && isScatter(nest))
    return INFINITY;

  constexpr double horizontalSum = 4;
  double cycles = reduces ? horizontalSum * outputs * reductionsOf(nest).size() : 0;
  for (Operation &op : *nest.getBody())
    cycles += cyclesOf(op, loop) * (reducing.contains(&op) ? terms / lanesUsed
                                    : reduces              ? outputs
                                                           : outputs / lanesUsed);
  if (!loop)
    return cycles;
  for (const Access &access : accesses)
    switch (laneAccessOf(access)) {
    case LaneAccess::Direct:
      break;
    case LaneAccess::Transposed:
      cycles += 0.15 * access.points;
      break;
    case LaneAccess::Repacked:
      cycles += 0.4 * std::min(access.elements(), distinctPointsOf(access));
      break;
    case LaneAccess::Gathered:
      cycles += (access.isLoad() ? 1 : 1.5) * access.points;
    }
  return cycles;
}

} // namespace tinyc::compiler
