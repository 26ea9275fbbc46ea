#include "compiler/targets/gpu/Attention.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

/// The loops that are the digits of `place`.
static Loops digitsOf(AffineExpr place) {
  LinearForm form(place);
  llvm::sort(form.terms, [](auto a, auto b) { return a.factor > b.factor; });
  return llvm::map_to_vector(form.terms, [](auto term) -> int64_t { return term.loop(); });
}

/// The offset that a stream loads, with one further loop in place of those across it.
static AffineExpr offsetOf(NestOp nest, const Attention::Stream &stream, LoadOp load) {
  MLIRContext *context = nest.getContext();
  SmallVector<int64_t> extents = nest.getExtents();
  const auto shape =
      llvm::map_to_vector(stream.across, [&](int64_t loop) { return extents[loop]; });
  auto loops =
      llvm::to_vector(AffineMap::getMultiDimIdentityMap(extents.size(), context).getResults());
  for (auto [loop, digit] :
       llvm::zip(stream.across, delinearize(getAffineDimExpr(extents.size(), context), shape)))
    loops[loop] = digit;
  extents.push_back(productOf(shape));
  return simplify(Access{load, load.getTensor(), 0}.offset().toExpr(context).replaceDims(loops),
                  extents);
}

static bool areSame(NestOp nest, const Attention::Stream &a, const Attention::Stream &b) {
  auto first = a.value.getDefiningOp<LoadOp>(), second = b.value.getDefiningOp<LoadOp>();
  auto isPlain = [](LoadOp load) { return load && load->getNumOperands() == 1; };
  return isPlain(first) && isPlain(second) && first.getTensor() == second.getTensor() &&
         offsetOf(nest, a, first) == offsetOf(nest, b, second);
}

Attention::Attention(NestOp nest)
    : op(*nest.getOps<AttentionOp>().begin()), rows(digitsOf(op.getMap().getResult(0))),
      columns(digitsOf(op.getMap().getResult(1))), terms(digitsOf(op.getMap().getResult(2))),
      features(digitsOf(op.getMap().getResult(3))) {
  for (int64_t loop : llvm::seq<int64_t>(std::ssize(nest.getParallel())))
    if (!llvm::is_contained(rows, loop) && !llvm::is_contained(columns, loop))
      batch.push_back(loop);
  for (DotOp dot : nest.getOps<DotOp>()) {
    (dot.getScores() ? scores : sums).push_back(dot);
    const Stream own{dot.getRhs(), dot.getScores() ? features : columns};
    streamOf[dot] =
        llvm::find_if(streams, [&](const Stream &other) { return areSame(nest, own, other); }) -
        streams.begin();
    if (streamOf[dot] == std::ssize(streams))
      streams.push_back(own);
  }
}

} // namespace tinyc::compiler::gpu
