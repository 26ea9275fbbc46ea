#include "frontends/dsl/BatchSize.h"

#include "llvm/Support/Path.h"

namespace tinyc::dsl {
namespace {

using Constants = llvm::MapVector<mlir::Location, llvm::SmallVector<tiny::ConstantOp>>;

Constants constantsByLocation(const Trace &trace) {
  Constants constants;
  for (auto constant : trace.ops().getOps<tiny::ConstantOp>())
    constants[constant.getLoc()].push_back(constant);
  return constants;
}

/// A fill counts as the same at any size.
bool holdSameNumbers(tiny::ConstantOp a, tiny::ConstantOp b) {
  auto numbers = [](tiny::ConstantOp constant) -> mlir::Attribute {
    auto splat = llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue());
    return splat ? splat.getSplatValue<mlir::Attribute>() : constant.getValue();
  };
  return numbers(a) == numbers(b);
}

std::string lineAt(mlir::Location location) {
  auto line = location->findInstanceOf<mlir::FileLineColLoc>();
  return compose(llvm::sys::path::filename(line.getFilename().getValue()), ':', line.getLine());
}

void requireWholeBatches(tiny::ConstantOp constant, const std::string &reason) {
  tiny::GraphBuilder b(constant);
  b.setInsertionPointAfter(constant);
  auto declared = tiny::WholeBatchesOp::create(b, constant, reason);
  constant.getResult().replaceAllUsesExcept(declared, declared);
}

} // namespace

void findUsesOfBatchSize(Trace &trace, const Model &model) {
  if (!trace.sizesWereRead || trace.batch == 1)
    return;
  mlir::OwningOpRef<mlir::ModuleOp> scratch = mlir::ModuleOp::create(trace.builder.getLoc());
  Declarations declarations;
  Trace probe(*scratch, declarations, trace.kind, 2 * trace.batch, model.place);
  bool isCutShort = false;
  try {
    model.graph();
  } catch (const std::exception &) {
    isCutShort = true;
  }
  Constants probed = constantsByLocation(probe);
  for (auto &[location, constants] : constantsByLocation(trace)) {
    const std::string line = lineAt(location);
    for (auto [constant, other] : llvm::zip(constants, probed[location]))
      if (!holdSameNumbers(constant, other))
        requireWholeBatches(constant, line + " uses the batch size as a number");
    if (isCutShort && trace.mayKnowBatchSize && probed[location].size() < constants.size())
      for (tiny::ConstantOp unchecked : llvm::drop_begin(constants, probed[location].size()))
        requireWholeBatches(
            unchecked, line + " may use the batch size as a number: the model's function reads "
                              "that size, and fails when it is tried with another");
  }
}

} // namespace tinyc::dsl
