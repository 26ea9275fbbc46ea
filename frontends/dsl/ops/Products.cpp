// Matrix products, and the layers made of them.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// An operand or the result of a contraction in which each subscript is a loop.
struct Factor {
  Shape shape;
  llvm::SmallVector<mlir::AffineExpr> subscripts;
};

Shape leadingAxes(const Shape &shape) {
  return ArrayRef(shape).drop_back(std::min<size_t>(shape.size(), 2)).vec();
}

/// `matmul` as one contraction, which reads `b` transposed if asked to.
Tensor multiply(const Call &call, Tensor a, Tensor b, bool transposesB) {
  Shape aBatch = leadingAxes(a.shape()), bBatch = leadingAxes(b.shape());
  std::optional<Shape> batch = commonShape(aBatch, bBatch);
  call.require(batch.has_value(), "the leading axes of ", a, " and ", b, " do not broadcast");

  Shape extents;
  Factor lhs, rhs, result;
  auto addLoop = [&](int64_t extent, ArrayRef<Factor *> factors) {
    for (Factor *factor : factors) {
      factor->shape.push_back(extent);
      factor->subscripts.push_back(call->getAffineDimExpr(extents.size()));
    }
    extents.push_back(extent);
  };
  for (auto [axis, extent] : llvm::enumerate(*batch)) {
    size_t fromEnd = batch->size() - axis;
    llvm::SmallVector<Factor *, 3> factors = {&result};
    for (auto [factor, sizes] : {std::pair(&lhs, &aBatch), std::pair(&rhs, &bBatch)})
      if (fromEnd <= sizes->size() && (*sizes)[sizes->size() - fromEnd] == extent)
        factors.push_back(factor);
    addLoop(extent, factors);
  }
  if (a.dim() > 1)
    addLoop(a.size(-2), {&lhs, &result});
  if (b.dim() > 1)
    addLoop(b.size(transposesB ? -2 : -1), {&rhs, &result});
  addLoop(a.size(-1), {&lhs, &rhs});
  if (b.dim() > 1 && !transposesB) {
    std::iter_swap(rhs.shape.end() - 2, rhs.shape.end() - 1);
    std::iter_swap(rhs.subscripts.end() - 2, rhs.subscripts.end() - 1);
  }

  call.requireValid(result.shape);
  auto mapOf = [&](const Factor &factor) {
    return mlir::AffineMap::get(extents.size(), 0, factor.subscripts, call->getContext());
  };
  Value left = call->reshape(call.value(a), lhs.shape);
  Value right = call->reshape(call.value(b), rhs.shape);
  return call.wrap(
      call->contract(left, right, extents, {mapOf(lhs), mapOf(rhs), mapOf(result)}, result.shape));
}

/// Contractions take only floats, which would round a large integer.
Tensor multiplyIntegers(Tensor a, Tensor b) {
  if (b.dim() == 1)
    return to(sum(a * b, -1), a.dtype());
  Tensor products = unsqueeze(a, -1) * (a.dim() == 1 ? b : unsqueeze(b, -3));
  return to(sum(products, -2), a.dtype());
}

} // namespace

Tensor dsl::matmulTransposed(const Call &call, Tensor a, Tensor b) {
  return multiply(call, a, b, /*transposesB=*/true);
}

Tensor matmul(Operand a, Operand b) {
  Call call("matmul", a);
  Tensor lhs = call.tensor(a), rhs = call.tensor(b);
  call.require(lhs.dim() > 0 && rhs.dim() > 0, "cannot multiply ", lhs, " by ", rhs,
               ": a scalar is no matrix");
  int64_t depth = rhs.size(rhs.dim() > 1 ? -2 : -1);
  call.require(lhs.size(-1) == depth, "cannot multiply ", lhs, " by ", rhs, ": the inner sizes ",
               lhs.size(-1), " and ", depth, " differ");
  call.require(lhs.dtype() == rhs.dtype() && lhs.dtype() != DType::Bool, "cannot multiply ",
               lhs.dtype(), " by ", rhs.dtype(), "; cast to f32 first");
  return call.result(lhs.dtype() == DType::F32 ? multiply(call, lhs, rhs, /*transposesB=*/false)
                                               : multiplyIntegers(lhs, rhs));
}

Tensor linear(const Name &name, Operand x, const LinearOptions &options) {
  Layer layer("linear", name, x);
  layer.requireWithin("out_features", options.out_features, 1);
  Tensor input = layer.floats(x);
  layer.require(input.dim() > 0, "the operand is a scalar, and has no features");
  Shape shape = {options.out_features, input.size(-1)};
  Uniform init = defaultInit(layer, shape);
  Tensor weight = layer.weight(options.weight, shape, init);
  Tensor bias = layer.optional("bias", options.bias, {options.out_features}, init);
  Tensor product = matmulTransposed(layer, input, weight);
  return layer.result(bias.defined() ? product + bias : product);
}

} // namespace tinyc
