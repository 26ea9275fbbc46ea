#include "compiler/memory/Signature.h"

#include "compiler/memory/Places.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

ArrayAttr signatureOf(NestOp nest) {
  SmallVector<Attribute> parts = {nest.getParallelAttr(), nest.getReducingAttr()};
  auto launch = dyn_cast<LaunchOp>(nest->getParentOp());
  SmallVector<int64_t> numbers = {launch ? launch.getRounds() : 0};
  DenseMap<const void *, int64_t> seen;
  auto add = [&](Value value) {
    parts.push_back(TypeAttr::get(value.getType()));
    if (auto argument = dyn_cast<BlockArgument>(value))
      numbers.push_back(~int64_t{argument.getArgNumber()});
    else
      numbers.push_back(seen.try_emplace(storageOf(value), seen.size()).first->second);
  };
  llvm::for_each(nest.getResults(), add);
  for (Operation &op : *nest.getBody()) {
    parts.push_back(op.getName().getIdentifier());
    if (Attribute properties = op.getPropertiesAsAttribute())
      parts.push_back(properties);
    llvm::for_each(op.getOperands(), add);
    llvm::for_each(op.getResults(), add);
  }
  parts.push_back(DenseI64ArrayAttr::get(nest.getContext(), numbers));
  return ArrayAttr::get(nest.getContext(), parts);
}

} // namespace tinyc::compiler
