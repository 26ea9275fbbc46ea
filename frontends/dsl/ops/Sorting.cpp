#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

/// The first `count` elements along `dim` in sorted order, or all of them.
static Indexed takeInOrder(const Call &call, const Operand &x, std::optional<int64_t> count,
                           int64_t dim, bool descending) {
  Tensor input = call.tensor(x);
  const int64_t axis = call.axis(dim, input), size = input.dim() == 0 ? 1 : input.size(axis);
  const int64_t kept = count.value_or(size), last = input.dim() - 1;
  call.require(kept >= 1 && kept <= size, "'k' is ", kept, ", but must be from 1 to the ", size,
               " elements along axis ", axis, " of ", input);
  if (input.dim() == 0)
    return {call.result(input), call.result(call.tensor(0))};
  Tensor keys = moveAxis(to(input, std::max(input.dtype(), DType::U8)), axis, last);
  Shape shape = keys.shape();
  shape.back() = kept;
  Value places = tiny::ArgSortOp::create(
      call.builder(), mlir::RankedTensorType::get(shape, call.element(DType::I64)),
      call.value(keys), descending);
  Tensor indices = moveAxis(call.wrap(places), last, axis);
  return {call.result(gatherAlong(call, input, axis, indices, kept)), call.result(indices)};
}

Indexed sort(Operand x, int64_t dim, bool descending) {
  return takeInOrder(Call("sort", x), x, std::nullopt, dim, descending);
}

Tensor argsort(Operand x, int64_t dim, bool descending) {
  return takeInOrder(Call("argsort", x), x, std::nullopt, dim, descending).indices;
}

Indexed topk(Operand x, int64_t k, int64_t dim, bool largest) {
  return takeInOrder(Call("topk", x), x, k, dim, largest);
}

} // namespace tinyc
