#include "compiler/nest/Costs.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static bool isPolynomial(Operation *op) {
  return isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::TanhOp, math::ErfOp>(op);
}

bool hasPolynomial(NestOp nest) {
  return llvm::any_of(llvm::make_pointer_range(*nest.getBody()), isPolynomial);
}

double costOf(Operation *op) {
  if (isa<arith::ConstantOp, WithinOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp>(op))
    return 6;
  if (isPolynomial(op))
    return 18;
  if (isa<math::SinOp, math::CosOp, math::PowFOp>(op))
    return 100;
  // These go lane by lane.
  if (isa<arith::DivSIOp, arith::DivUIOp, ShuffleOp>(op))
    return 300;
  return 1;
}

double bodyCostOf(NestOp nest) {
  double cost = 0;
  for (Operation &op : *nest.getBody())
    cost += costOf(&op);
  return cost;
}

double cyclesOf(NestOp nest, const Machine &machine) {
  const DenseSet<Operation *> reducing = reducingOpsOf(nest);
  double inner = 0, outer = 0;
  for (Operation &op : *nest.getBody())
    (reducing.contains(&op) ? inner : outer) += costOf(&op) / (2.0 * machine.lanes);
  if (isContraction(nest))
    inner = 1 / machine.productsPerCycle();
  return productOf(nest.getParallel()) * (outer + inner * productOf(nest.getReducing()));
}

double memoryCyclesOf(NestOp nest, const Machine &machine) {
  double cycles = 0;
  for (const Access &access : accessesOf(nest))
    cycles += access.bytes() * machine.cyclesPerByte(access.bytes());
  return cycles;
}

bool exceedsCache(Value tensor, const Machine &machine) {
  return tiny::tensorType(tensor).hasStaticShape() &&
         bytesOf(tensor.getType()) > machine.cacheBytes;
}

int64_t tasksFor(NestOp nest, double cycles, int64_t most) {
  constexpr double leastPerTask = 6000;
  if (isa<LaunchOp>(nest->getParentOp()) || cycles < 3 * leastPerTask)
    return 1;
  return llvm::bit_floor(static_cast<uint64_t>(std::min<double>(most, cycles / leastPerTask)));
}

int64_t runsOf(NestOp nest) {
  auto launch = dyn_cast<LaunchOp>(nest->getParentOp());
  return launch ? launch.getTasks() * launch.getRounds() : 1;
}

/// How often an op runs for each point of the parallel loops. In attention a dot leaves out either
/// the columns or the features, which are as many, and any other op both.
static double repeatsOf(Operation &op, NestOp nest) {
  double repeats = static_cast<double>(productOf(nest.getReducing()));
  for (auto attention : nest.getOps<AttentionOp>()) {
    const Interval features = rangeOf(attention.getMap().getResults().back(), nest.getExtents());
    repeats /= std::pow(features.high + 1, isa<DotOp>(op) ? 1 : 2);
    repeats /= attention.getPast() || attention.getFuture() ? 2 : 1;
  }
  return repeats;
}

int64_t flopsOf(Operation *kernel) {
  int64_t flops = 0;
  kernel->walk([&](NestOp nest) {
    const DenseSet<Operation *> reducing = reducingOpsOf(nest);
    for (Operation &op : *nest.getBody())
      if (!isa<LoadOp, arith::ConstantOp, arith::SelectOp>(op) && op.getNumResults() == 1 &&
          op.getResult(0).getType().isF32())
        flops += std::llround((isa<DotOp, math::FmaOp>(op) ? 2 : 1) * runsOf(nest) *
                              productOf(nest.getParallel()) *
                              (reducing.contains(&op) ? repeatsOf(op, nest) : 1));
  });
  return flops;
}

} // namespace tinyc::compiler
