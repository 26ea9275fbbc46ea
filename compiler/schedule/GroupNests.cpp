// This joins nests that no single loop body could, such as a Winograd convolution's transforms and
// product, or a convolution and the statistics of the batch norm after it.

#include "compiler/schedule/GroupCosts.h"
#include "compiler/schedule/Launch.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

LogicalResult groupNests(tiny::FunctionOp function, const Settings &settings) {
  RowNests rows(function, /*largestSum=*/settings.machine.cacheBytes / 2);
  for (const Group &group : chooseGroups(rows.nests, function.getBatch(), settings.machine)) {
    SmallVector<NestOp> nests;
    Cut cut;
    cut.pieces = group.slices;
    for (RowNest row : ArrayRef(rows.nests).slice(group.first, group.end - group.first)) {
      nests.push_back(row.nest);
      cut.loops[row.nest] = row.loop;
      for (Value result : row.nest.getResults())
        if (!row.reducesRows())
          cut.axes[result] = rows.axes.at(result);
    }
    launchInSlices(nests, cut, group.tasks);
  }
  return success();
}

} // namespace tinyc::compiler
