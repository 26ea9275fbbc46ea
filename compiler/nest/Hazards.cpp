#include "compiler/nest/Hazards.h"

#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static bool readsOnlyItsOwnElement(LoadOp load, OpResult written) {
  NestOp nest = load.getParentOp();
  return nest == written.getOwner() && !reducingOpsOf(nest).contains(load) &&
         llvm::any_of(nest.getOps<StoreOp>(), [&](StoreOp store) {
           return store.getTarget() == written.getResultNumber() &&
                  store.getMap() == load.getMap() &&
                  llvm::equal(store.getSymbols(), load.getSymbols());
         });
}

Hazards::Hazards(tiny::FunctionOp function) {
  for (auto result : function.getOps<tiny::ResultOp>())
    if (result.getRole() == tiny::ResultRole::Loss || result.getRole() == tiny::ResultRole::Fault)
      checks.insert(result.getValue().getDefiningOp());
  for (auto read : function.getOps<tiny::ReadOp>())
    for (Operation *user : read->getUsers())
      loads[read.getStateAttr()].push_back(cast<LoadOp>(user));
}

SetVector<Operation *> Hazards::before(tiny::WriteOp write) const {
  SetVector<Operation *> kernels = checks;
  for (LoadOp load : loads.lookup(write.getStateAttr()))
    if (!readsOnlyItsOwnElement(load, cast<OpResult>(originOf(write.getValue()))))
      kernels.insert(kernelOf(load));
  return kernels;
}

} // namespace tinyc::compiler
