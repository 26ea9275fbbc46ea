// A small model's step is so short that moving data between cores can cost more than the second
// core gains. So each nest that touches a weight, its gradient or its optimizer state cuts it into
// the same few runs of memory, and the thread pool deals each run to the same thread every time.
// Only the layer's outputs, as partial sums, and their gradients then pass between cores.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"
#include "compiler/schedule/Launch.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

constexpr int64_t leastBytesPerPart = 32 << 10;

/// Whether the function's tensors can stay in the caches of a few cores from step to step.
bool isSmall(tiny::FunctionOp function, const Machine &machine) {
  int64_t bytes = 0;
  for (Operation &op : *function.getBody())
    if (isa<NestOp, LaunchOp, tiny::ReadOp>(op))
      for (Value result : op.getResults())
        bytes += isPinned(result) ? 0 : bytesOf(result.getType());
  return bytes <= 8 * machine.cacheBytes;
}

/// The loop that strides furthest through `access`, if it covers the tensor in equal runs.
std::optional<unsigned> outermostLoop(NestOp nest, const Access &access) {
  const SmallVector<int64_t> extents = nest.getExtents();
  const LinearForm offset = access.offset();
  for (unsigned loop = 0; loop < extents.size(); ++loop)
    if (offset.slope(loop).value_or(0) * extents[loop] >= tiny::sizeOf(access.tensor))
      return loop;
  return std::nullopt;
}

/// How many parts suit the weight that a product sums over. Their partial sums must stay small.
int64_t partsFor(NestOp product, const Access &weight) {
  const std::optional<unsigned> loop = outermostLoop(product, weight);
  if (!loop || !product.isReducing(*loop))
    return 1;
  for (int64_t parts : {8, 4, 2})
    if (product.getExtents()[*loop] % parts == 0 && weight.bytes() >= parts * leastBytesPerPart &&
        4 * parts * productOf(product.getParallel()) <= tiny::sizeOf(weight.tensor))
      return parts;
  return 1;
}

/// Converting a piece of the batch again costs less than fetching it from another core.
bool isWorthCopying(NestOp feeder) {
  return feeder && feeder.getNumResults() == 1 && isElementwise(feeder) &&
         llvm::any_of(operandsOf(feeder),
                      [](Value tensor) { return tensor.getDefiningOp<tiny::RowsOp>(); });
}

void partition(NestOp nest, unsigned loop, int64_t parts) {
  SmallVector<NestOp> nests = {nest};
  for (Value tensor : operandsOf(nest)) {
    auto feeder = tensor.getDefiningOp<NestOp>();
    if (!isWorthCopying(feeder) || !cutAlong({feeder, nest}, nest, loop))
      continue;
    auto copy = cast<NestOp>(OpBuilder(nest).clone(*feeder));
    tensor.replaceUsesWithIf(copy.getResult(0),
                             [&](OpOperand &use) { return use.getOwner()->getParentOp() == nest; });
    nests.insert(nests.end() - 1, copy);
  }
  Cut cut = *cutAlong(nests, nest, loop);
  cut.pieces = parts;
  launchInSlices(nests, cut, parts);
}

} // namespace

LogicalResult partitionWeights(tiny::FunctionOp function, const Settings &settings) {
  if (function.getKind() != tiny::FunctionKind::Step || !isSmall(function, settings.machine))
    return success();
  // A weight's gradient and optimizer state have its type, strides included.
  DenseMap<Type, int64_t> partsByType;
  for (auto nest : llvm::make_filter_range(function.getOps<NestOp>(), isContraction))
    for (const Access &access : accessesOf(nest))
      if (access.tensor.getDefiningOp<tiny::ReadOp>())
        if (const int64_t parts = partsFor(nest, access); parts > 1)
          partsByType.try_emplace(access.tensor.getType(), parts);

  for (NestOp nest : opsOf<NestOp>(function))
    for (const Access &access : accessesOf(nest)) {
      const int64_t parts = partsByType.lookup(access.tensor.getType());
      const std::optional<unsigned> loop = parts ? outermostLoop(nest, access) : std::nullopt;
      if (loop && nest.getExtents()[*loop] % parts == 0 && !isScatter(nest)) {
        partition(nest, *loop, parts);
        break;
      }
    }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
