#include "dialects/tiny/Attention.h"

#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

/// Repeats each head of a key or a value for the query's heads that share it.
static Tensor shareHeads(const Call &call, Tensor x, Tensor query) {
  call.require(x.dim() >= 3 && query.dim() >= 3 && query.size(-3) % x.size(-3) == 0,
               "with 'enable_gqa', the heads of ", x, " must divide those of the query ", query);
  Shape shape = x.shape();
  shape.insert(shape.end() - 2, query.size(-3) / x.size(-3));
  return flatten(expand(unsqueeze(x, -3), shape), -4, -3);
}

Tensor attention(Operand query, Operand key, Operand value, const AttentionOptions &options) {
  Call call("attention", query);
  call.requireProbability("dropout_p", options.dropout_p);
  Tensor q = call.floats(query, "the query"), k = call.floats(key, "the key");
  Tensor v = call.floats(value, "the value");
  call.require(
      std::min({q.dim(), k.dim(), v.dim()}) >= 2 && q.size(-1) == k.size(-1) &&
          k.size(-2) == v.size(-2),
      "query, key and value need the shapes [..., L, E], [..., S, E] and [..., S, V], not ", q,
      ", ", k, " and ", v);
  if (options.enable_gqa) {
    k = shareHeads(call, k, q);
    v = shareHeads(call, v, q);
  }
  Shape leading;
  for (Tensor x : {q, k, v}) {
    const std::optional<Shape> common = commonShape(leading, ArrayRef(x.shape()).drop_back(2));
    call.require(common.has_value(), "the leading axes of ", q, ", ", k, " and ", v,
                 " do not broadcast");
    leading = *common;
  }
  auto shaped = [&](int64_t rows, int64_t columns) {
    Shape shape = leading;
    llvm::append_values(shape, rows, columns);
    call.requireValid(shape);
    return shape;
  };
  const Shape scores = shaped(q.size(-2), k.size(-2));

  tiny::AttentionSettings settings{.scale = options.scale.value_or(1 / std::sqrt(q.size(-1))),
                                   .isCausal = options.is_causal};
  if (Tensor mask = options.mask; mask.defined()) {
    call.require(mask.dtype() == DType::F32 || mask.dtype() == DType::Bool,
                 "the mask must be bool or f32, not ", mask.dtype());
    Shape shape = mask.shape();
    call.require(commonShape(shape, scores) == scores, "the mask ", mask,
                 " does not broadcast to the scores ", scores);
    shape.insert(shape.begin(), scores.size() - shape.size(), 1);
    settings.mask = call.value(reshape(mask, shape));
    // As in PyTorch, a query that may look at no key gives zeros, rather than NaN.
    settings.zeroesBlind = true;
  }
  if (training() && options.dropout_p > 0) {
    const RandomSource source = randomSource(call, llvm::product_of(scores), /*perRow=*/true);
    settings.dropout = options.dropout_p;
    settings.offset = source.offset;
    settings.stream = source.stream;
  }
  const auto operands = llvm::map_to_vector(std::array{q, k, v}, [&](Tensor x) {
    return call.stretch(x, shaped(x.size(-2), x.size(-1)), DType::F32);
  });
  return call.result(
      createAttention(call.builder(), operands[0], operands[1], operands[2], settings).getResult());
}

} // namespace tinyc
