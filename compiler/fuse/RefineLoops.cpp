//     parallel [576]:     load %x[k / 9, k % 9]
//     parallel [64, 9]:   load %x[a, b]

#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

struct Split {
  unsigned loop;
  int64_t inner;
};

bool isDivision(AffineExpr expr) {
  return expr.getKind() == AffineExprKind::FloorDiv || expr.getKind() == AffineExprKind::Mod;
}

/// The quotients and remainders in a nest's maps, were its loops `loops` with those `extents`.
SetVector<AffineExpr> divisionsOf(NestOp nest, ArrayRef<AffineExpr> loops,
                                  ArrayRef<int64_t> extents) {
  SetVector<AffineExpr> subscripts, divisions;
  for (auto op : nest.getOps<MappedOpInterface>())
    subscripts.insert_range(op.getMap().getResults());
  for (AffineExpr subscript : subscripts)
    simplify(subscript.replaceDims(loops), extents).walk([&](AffineExpr part) {
      if (isDivision(part))
        divisions.insert(part);
    });
  return divisions;
}

SmallVector<Split> splitsSuggestedBy(AffineExpr division, ArrayRef<int64_t> extents) {
  auto binary = cast<AffineBinaryOpExpr>(division);
  const int64_t divisor = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  SmallVector<Split> splits;
  for (auto [atom, factor] : LinearForm(binary.getLHS()).terms)
    if (auto loop = dyn_cast<AffineDimExpr>(atom)) {
      const int64_t inner = divisor / std::gcd(divisor, factor);
      const int64_t extent = extents[loop.getPosition()];
      if (inner > 1 && inner < extent && extent % inner == 0)
        splits.push_back({loop.getPosition(), inner});
    }
  return splits;
}

/// Makes the first split that leaves fewer divisions, if there is one.
bool refine(NestOp nest) {
  const SmallVector<int64_t> extents = nest.getExtents();
  const SmallVector<AffineExpr> identity = BodyBuilder(nest).loops();
  const SetVector<AffineExpr> divisions = divisionsOf(nest, identity, extents);
  for (AffineExpr division : divisions)
    for (auto [loop, inner] : splitsSuggestedBy(division, extents)) {
      SmallVector<int64_t> finer = extents;
      finer[loop] /= inner;
      finer.insert(finer.begin() + loop + 1, inner);
      auto loops = llvm::map_to_vector(
          identity, [&](AffineExpr old) { return old.shiftDims(extents.size(), 1, loop); });
      loops[loop] = identity[loop] * inner + loops[loop];
      if (divisionsOf(nest, loops, finer).size() >= divisions.size())
        continue;
      const size_t parallel = nest.getParallel().size() + !nest.isReducing(loop);
      changeLoops(nest, ArrayRef(finer).take_front(parallel), ArrayRef(finer).drop_front(parallel),
                  loops);
      tidy(nest);
      return true;
    }
  return false;
}

} // namespace

LogicalResult refineLoops(tiny::FunctionOp function, const Settings &) {
  for (auto nest : function.getOps<NestOp>())
    while (refine(nest))
      ;
  return success();
}

} // namespace tinyc::compiler
