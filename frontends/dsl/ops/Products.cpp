// Matrix products, and the layers made of them.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

#include <cmath>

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

/// True where a query may look at a key, with the shape of the last two axes of `scores`.
Tensor causalMask(const Call &call, Tensor scores, int64_t firstQuery = 0) {
  Tensor queries = appendAxes(positions(call, scores.size(-2)), 1);
  return positions(call, scores.size(-1)) <= (firstQuery > 0 ? queries + firstQuery : queries);
}

/// A long sequence's queries go in bands, each with only the keys up to its end. Four bands skip
/// three eighths of the work.
Tensor attendCausally(const Call &call, Tensor q, Tensor k, Tensor v,
                      llvm::function_ref<Tensor(Tensor, Tensor)> score,
                      llvm::function_ref<Tensor(Tensor, Tensor)> attend) {
  constexpr int64_t mostBands = 4, alignment = 32;
  const int64_t length = q.size(-2), shortest = std::max<int64_t>(2 * q.size(-1), 128);
  const int64_t count = q.dim() > 2 ? std::clamp<int64_t>(length / shortest, 1, mostBands) : 1;
  const int64_t rows = llvm::alignTo(llvm::divideCeil(length, count), alignment);
  std::vector<Tensor> bands;
  for (int64_t first = 0; first < length; first += rows) {
    const SliceOptions past = {.dim = -2, .end = std::min(first + rows, length)};
    Tensor scores = score(slice(q, {.dim = -2, .start = first, .end = past.end}), slice(k, past));
    bands.push_back(
        attend(where(causalMask(call, scores, first), scores, -INFINITY), slice(v, past)));
  }
  return cat(bands, -2);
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

Tensor attention(Operand query, Operand key, Operand value, const AttentionOptions &options) {
  Call call("attention", query);
  call.requireProbability("dropout_p", options.dropout_p);
  Tensor q = call.floats(query, "the query"), k = call.floats(key, "the key");
  Tensor v = call.floats(value, "the value"), mask = options.mask;
  call.require(
      std::min({q.dim(), k.dim(), v.dim()}) >= 2 && q.size(-1) == k.size(-1) &&
          k.size(-2) == v.size(-2),
      "query, key and value need the shapes [..., L, E], [..., S, E] and [..., S, V], not ", q,
      ", ", k, " and ", v);
  auto score = [&](Tensor queries, Tensor keys) {
    return matmulTransposed(call, queries, keys) *
           options.scale.value_or(1 / std::sqrt(q.size(-1)));
  };
  auto attend = [&](Tensor masked, Tensor values) {
    return matmul(dropout(softmax(masked), options.dropout_p), values);
  };
  if (!mask.defined())
    return call.result(options.is_causal ? attendCausally(call, q, k, v, score, attend)
                                         : attend(score(q, k), v));

  Tensor scores = score(q, k);
  bool isAdditive = mask.dtype() == DType::F32;
  call.require(isAdditive || mask.dtype() == DType::Bool, "the mask must be bool or f32, not ",
               mask.dtype());
  call.require(commonShape(mask.shape(), scores.shape()) == scores.shape(), "the mask ", mask,
               " does not broadcast to the scores ", scores);
  if (options.is_causal)
    mask = isAdditive ? where(causalMask(call, scores), mask, -INFINITY)
                      : mask && causalMask(call, scores);
  // As in PyTorch, a query that may look at no key gives zeros, rather than NaN.
  Tensor isBlind = !amax(isAdditive ? mask != -INFINITY : mask, -1, /*keepdim=*/true);
  scores =
      isAdditive ? scores + where(isBlind, 0, mask) : where(mask || isBlind, scores, -INFINITY);
  return call.result(where(isBlind, 0, attend(scores, v)));
}

} // namespace tinyc
