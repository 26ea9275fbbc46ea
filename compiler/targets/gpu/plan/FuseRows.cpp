// A norm or a softmax reduces a row, perhaps twice, and then maps it. In one kernel a team of
// threads keeps the row's statistics in registers, and finds the row itself in the cache.

#include "compiler/nest/Dataflow.h"
#include "compiler/schedule/Launch.h"
#include "compiler/targets/gpu/Passes.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {
namespace {

bool isPlain(NestOp nest) {
  return !isContraction(nest) && !isScatter(nest) && !nest.getInPlace() && !writesState(nest);
}

/// A few long rows are better cut into parts.
bool suitsTeams(int64_t rows, int64_t length, const Device &device) {
  constexpr int64_t shortRow = 1 << 13, longestRow = 1 << 18;
  return length <= (rows >= device.multiprocessors ? longestRow : shortRow);
}

class Row {
public:
  Row(NestOp first, const Settings &settings)
      : members{first}, rows(productOf(first.getParallel())), settings(settings) {}

  /// Takes those of the next few nests that use its statistics, and need nothing else that does.
  void grow() {
    constexpr int reach = 32;
    DenseSet<Operation *> inside = {members.front()}, dependents;
    Operation *op = members.front()->getNextNode();
    for (int seen = 0; op && seen < reach; op = op->getNextNode(), ++seen) {
      auto follows = [&](const DenseSet<Operation *> &ops) {
        return llvm::any_of(producersOf(op), [&](Operation *from) { return ops.contains(from); });
      };
      auto nest = dyn_cast<NestOp>(op);
      if (follows(dependents))
        dependents.insert(op);
      else if (follows(inside))
        (nest && tryToAdd(nest) ? inside : dependents).insert(op);
    }
  }

  SmallVector<NestOp> members;
  SmallVector<Cut> cuts;

private:
  bool tryToAdd(NestOp nest) {
    NestOp first = members.front();
    auto isRowOfMember = [&](Value tensor) {
      return llvm::is_contained(members, tensor.getDefiningOp<NestOp>()) &&
             tiny::sizeOf(tensor) != rows;
    };
    if (!isPlain(nest) || tiny::phaseOf(nest) != tiny::phaseOf(first) ||
        tiny::recomputedBlockOf(nest) != tiny::recomputedBlockOf(first) ||
        llvm::any_of(operandsOf(nest), isRowOfMember) ||
        (!isElementwise(nest) && productOf(nest.getParallel()) != rows) ||
        !suitsTeams(rows, productOf(nest.getExtents()) / rows, *settings.machine.device))
      return false;

    SmallVector<NestOp> grown = members;
    grown.push_back(nest);
    const MapReduce plan = planMapReduce(nest, settings);
    const Loops &innermost = plan.alongReduction ? plan.reducing : plan.parallel;
    const bool isLong = productOf(nest.getExtents()) > rows;
    SmallVector<Cut> own;
    for (auto [loop, extent] : llvm::enumerate(first.getParallel())) {
      std::optional<Cut> cut = cutAlong(grown, first, loop);
      if (!cut || cut->isSummed() || (isLong && cut->loops.at(nest) == innermost.back()))
        return false;
      own.emplace_back(*cut).pieces = extent;
    }
    members = std::move(grown);
    cuts = std::move(own);
    return true;
  }

  int64_t rows;
  const Settings &settings;
};

} // namespace

LogicalResult fuseRows(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : opsOf<NestOp>(function)) {
    if (nest->getParentOp() != function || !isPlain(nest) || nest.getParallel().empty() ||
        !planMapReduce(nest, settings).alongReduction ||
        !suitsTeams(productOf(nest.getParallel()), productOf(nest.getReducing()),
                    *settings.machine.device))
      continue;
    Row row(nest, settings);
    row.grow();
    if (row.members.size() > 1)
      launchInSlices(row.members, row.cuts, row.cuts.back().pieces);
  }
  return success();
}

} // namespace tinyc::compiler::gpu
