// A tile is some heads, or some queries of one head, with all their keys. Whole rows let a softmax
// run as it is written, with no rescaling. The gradients of keys and values sum over the queries,
// so a task takes a head's tiles in turn.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Scores.h"
#include "compiler/schedule/Launch.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

constexpr int64_t enoughTasks = 8, fewestQueries = 32;

/// The nests that touch the scores, and all on a path between two of those, in order. Empty if
/// one of them cannot be in a launch.
SmallVector<NestOp> nestsAround(const Scores &scores) {
  DenseSet<Operation *> touching;
  for (Value tensor : scores.tensors) {
    if (isPinned(tensor))
      return {};
    touching.insert(tensor.getDefiningOp());
    for (Operation *load : tensor.getUsers())
      touching.insert(load->getParentOp());
  }
  if (!llvm::all_of(touching,
                    [](Operation *op) { return isa<tiny::FunctionOp>(op->getParentOp()); }))
    return {};
  auto [first, last] = std::ranges::minmax(touching, &Operation::isBeforeInBlock);

  SetVector<Operation *> downstream;
  for (Operation *op = first; op != last->getNextNode(); op = op->getNextNode())
    if (touching.contains(op) ||
        llvm::any_of(producersOf(op), [&](Operation *from) { return downstream.contains(from); }))
      downstream.insert(op);

  SmallVector<NestOp> nests;
  for (Operation *op : llvm::reverse(downstream)) {
    if (!touching.contains(op))
      continue;
    auto nest = dyn_cast<NestOp>(op);
    if (!nest || isScatter(nest) || writesState(nest))
      return {};
    nests.push_back(nest);
    touching.insert_range(producersOf(op));
  }
  return llvm::to_vector(llvm::reverse(nests));
}

/// The least divisor of `number` that reaches `wanted`, or else its greatest up to `most`.
int64_t divisorNear(int64_t number, int64_t wanted, int64_t most) {
  int64_t divisor = 1;
  for (int64_t next = 2; next <= most && divisor < wanted; ++next)
    divisor = number % next == 0 ? next : divisor;
  return divisor;
}

void tile(ArrayRef<NestOp> nests, NestOp product, const Machine &machine) {
  struct Candidate {
    unsigned loop;
    Cut cut;
  };
  SmallVector<Candidate> candidates;
  for (unsigned loop : loopsByStride(product, writesOf(product)))
    if (std::optional<Cut> cut = cutAlong(nests, product, loop))
      candidates.push_back({loop, *cut});
  // Of the loops that some nest sums over, only one can be cut, and it goes last.
  auto *summed = std::stable_partition(candidates.begin(), candidates.end(),
                                       [](const Candidate &each) { return !each.cut.isSummed(); });
  if (summed != candidates.end()) {
    *summed = *std::ranges::max_element(summed, candidates.end(), {}, [&](const Candidate &each) {
      return product.getParallel()[each.loop];
    });
    candidates.truncate(summed + 1 - candidates.begin());
  }

  // The backward pass has three tiles in use at once, beside a head's keys and values.
  const int64_t bytes = productOf(product.getParallel()) * static_cast<int64_t>(sizeof(float));
  const int64_t wanted =
      std::max(enoughTasks, llvm::divideCeilSigned(bytes, machine.cacheBytes / 4));
  const Variation variation(product);
  DotOp dot = dotOf(product);
  const LoopSet heads = variation.of(dot.getLhs()) & variation.of(dot.getRhs());
  SmallVector<Cut> cuts;
  int64_t slices = 1;
  for (auto &[loop, cut] : candidates) {
    const int64_t extent = product.getParallel()[loop];
    cut.pieces = divisorNear(extent, llvm::divideCeilSigned(wanted, slices),
                             contains(heads, loop) ? extent : extent / fewestQueries);
    slices *= cut.pieces;
    if (cut.pieces > 1)
      cuts.push_back(cut);
  }
  if (slices < enoughTasks / 2)
    return;
  const int64_t last = cuts.back().pieces;
  const int64_t lacking = llvm::divideCeilSigned(enoughTasks, slices / last);
  launchInSlices(nests, cuts, cuts.back().isSummed() ? divisorNear(last, lacking, last) : last);
}

} // namespace

LogicalResult tileScores(tiny::FunctionOp function, const Settings &settings) {
  // A launch replaces some of its nests, so scores that share one with earlier scores stay whole.
  const SmallVector<Scores> all = findScores(function);
  DenseMap<Operation *, size_t> makers;
  for (auto [index, scores] : llvm::enumerate(all))
    for (Value tensor : scores.tensors)
      makers[tensor.getDefiningOp()] = index;
  DenseSet<size_t> gone;
  for (auto [index, scores] : llvm::enumerate(all)) {
    const auto nests = gone.contains(index) ? SmallVector<NestOp>() : nestsAround(scores);
    for (NestOp nest : nests)
      if (auto maker = makers.find(nest); maker != makers.end()) {
        gone.insert(maker->second);
        makers.erase(maker);
      }
    if (nests.size() > 1)
      tile(nests, scores.product, settings.machine);
  }
  return success();
}

} // namespace tinyc::compiler
