// A 1×1 convolution's images, rows and columns become one long loop, which tiles evenly.

#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

/// Every offset, index and guard of a nest.
static SmallVector<LinearForm> formsOf(NestOp nest) {
  auto forms = llvm::map_to_vector(accessesOf(nest), [](const Access &a) { return a.offset(); });
  for (auto op : nest.getOps<MappedOpInterface>())
    if (isa<IndexOp, WithinOp, AttentionOp>(op))
      for (AffineExpr place : op.getMap().getResults())
        forms.emplace_back(place);
  return forms;
}

static bool coalesce(NestOp nest) {
  const SmallVector<LinearForm> forms = formsOf(nest);
  const SmallVector<int64_t> extents = nest.getExtents();
  for (unsigned outer = 0; outer < extents.size(); ++outer)
    for (unsigned inner = 0; inner < extents.size(); ++inner) {
      auto continues = [&](const LinearForm &form) {
        return form.walksAsOne(outer, inner, extents[inner]);
      };
      if (outer == inner || nest.isReducing(outer) != nest.isReducing(inner) ||
          !llvm::all_of(forms, continues))
        continue;
      SmallVector<int64_t> joined = extents;
      joined[inner] *= std::exchange(joined[outer], 1);
      SmallVector<AffineExpr> loops = BodyBuilder(nest).loops();
      loops[outer] = loops[inner].floorDiv(extents[inner]);
      loops[inner] = loops[inner] % extents[inner];

      // The quotients and remainders must cancel again in every offset.
      auto staysLinear = [&](const Access &access) {
        AffineMap map = access.map().replaceDimsAndSymbols(loops, {}, extents.size(),
                                                           access.map().getNumSymbols());
        return LinearForm(linearize(simplify(map, joined).getResults(),
                                    stridesOf(access.tensor.getType()), joined, nest.getContext()))
            .slope(inner)
            .has_value();
      };
      if (!llvm::all_of(accessesOf(nest), staysLinear))
        continue;
      resizeLoops(nest, joined, loops);
      return true;
    }
  return false;
}

LogicalResult coalesceLoops(tiny::FunctionOp function, const Settings &) {
  function.walk([](NestOp nest) {
    while (coalesce(nest))
      ;
  });
  return success();
}

} // namespace tinyc::compiler
