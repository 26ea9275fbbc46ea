// One process fuses each update into its gradient's kernel, and several ranks must exchange the
// gradient first. So the step is compiled twice, over one state. Most nests of the two come out
// equal, and share their code.

#include "compiler/Architecture.h"
#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

static void assumeOneRank(FunctionOp function) {
  function.walk([](NormalizeOp op) { op.setSync(false); });
  function.walk([](ControlOp op) {
    if (op.getValue() == ControlValue::Ranks)
      replace(op, GraphBuilder(op).integer(1));
  });
}

LogicalResult distributeStep(ModuleOp module, const Settings &settings) {
  const Architecture *cpu = settings.machine.architecture;
  if (cpu && !cpu->platform.hasRanks && modelOf(module).getRanks() == 0)
    modelOf(module).setRanks(1);
  for (FunctionOp function : llvm::to_vector(module.getOps<FunctionOp>())) {
    const int64_t ranks = modelOf(function).getRanks();
    if (function.getKind() == FunctionKind::Step && ranks != 1) {
      OpBuilder after(module.getBody(), std::next(function->getIterator()));
      (ranks > 1 ? function : cast<FunctionOp>(after.clone(*function))).setDistributed(true);
    }
    if (!function.getDistributed())
      assumeOneRank(function);
  }
  return success();
}

} // namespace tinyc::compiler
