#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;
using tiny::ReduceKind;

namespace {

Shape reducedAxes(const Call &call, Tensor x, const Ints &dims) {
  Shape axes = dims.values.empty() ? allAxes(x) : call.axes(dims, x);
  llvm::sort(axes);
  return axes;
}

Tensor reduce(const Call &call, ReduceKind kind, Tensor x, const Ints &dim, bool keepdim) {
  Shape axes = reducedAxes(call, x, dim), kept = x.shape();
  mlir::Type element = kind == ReduceKind::ArgMax ? call.element(DType::I64) : nullptr;
  Value reduced = call->reduce(kind, call.value(x), axes, element);
  for (int64_t axis : axes)
    kept[axis] = 1;
  return call.result(keepdim ? call->reshape(reduced, kept) : reduced);
}

/// Sums of anything but floats are taken in `I64`.
Tensor widen(const Operand &x) { return to(x, std::max(dtypeOf(x), DType::I64)); }

Tensor softmaxAlong(const Call &call, const Operand &x, int64_t dim, bool isLog) {
  Tensor input = call.floats(x);
  int64_t axis = call.axis(dim, input);
  Value rows = call.value(input.dim() == 0 ? unsqueeze(input, 0) : input);
  Value result = tiny::SoftmaxOp::create(call.builder(), rows, axis, isLog);
  return call.result(call->reshape(result, input.shape()));
}

/// Turns the order of the elements around, and back again. No integer overflows.
Tensor mirror(Tensor x) {
  return x.dtype() == DType::F32 ? -x : x.dtype() == DType::Bool ? !x : -1 - x;
}

/// Each round doubles the run of elements that a partial result covers.
Tensor accumulate(const Call &call, ReduceKind kind, const Operand &x, int64_t dim) {
  Tensor input = widen(x);
  int64_t axis = call.axis(dim, input), size = input.dim() == 0 ? 1 : input.size(axis);
  Value partial = call.value(input);
  for (int64_t shift = 1; shift < size; shift *= 2) {
    Value earlier = call->slice(partial, axis, 0, 1, size - shift);
    earlier = call->pad(earlier, axis, shift, 1, size, identityOf(kind));
    partial = kind == ReduceKind::Sum ? call->add(partial, earlier) : call->mul(partial, earlier);
  }
  return call.result(partial);
}

} // namespace

Tensor dsl::count(const Call &call, Tensor x, const Shape &axes) {
  return axes.empty() ? call.tensor(1.0) : call.wrap(call->count(call.value(x), axes));
}

Tensor sum(Operand x, const Ints &dim, bool keepdim) {
  Call call("sum", x);
  return reduce(call, ReduceKind::Sum, widen(x), dim, keepdim);
}

Tensor prod(Operand x, const Ints &dim, bool keepdim) {
  Call call("prod", x);
  return reduce(call, ReduceKind::Prod, widen(x), dim, keepdim);
}

Tensor mean(Operand x, const Ints &dim, bool keepdim) {
  Call call("mean", x);
  Tensor input = call.floats(x), total = sum(input, dim, keepdim);
  return call.result(total / count(call, input, reducedAxes(call, input, dim)));
}

Tensor amax(Operand x, const Ints &dim, bool keepdim) {
  Call call("amax", x);
  return reduce(call, ReduceKind::Max, call.tensor(x), dim, keepdim);
}

Tensor amin(Operand x, const Ints &dim, bool keepdim) {
  Call call("amin", x);
  return reduce(call, ReduceKind::Min, call.tensor(x), dim, keepdim);
}

Tensor logsumexp(Operand x, const Ints &dim, bool keepdim) {
  Call call("logsumexp", x);
  Tensor input = to(x, DType::F32), largest = amax(detach(input), dim, /*keepdim=*/true);
  Tensor shift = where(abs(largest) == INFINITY, 0, largest);
  Tensor total = sum(exp(input - shift), dim, keepdim);
  return call.result(log(total) + reshape(shift, total.shape()));
}

Tensor var(Operand x, const Ints &dim, VarOptions options) {
  Call call("var", x);
  Tensor input = call.floats(x), deviation = input - mean(input, dim, /*keepdim=*/true);
  Tensor freedom = count(call, input, reducedAxes(call, input, dim)) - options.correction;
  return call.result(sum(square(deviation), dim, options.keepdim) / relu(freedom));
}

Tensor argmax(Operand x, std::optional<int64_t> dim, bool keepdim) {
  Call call("argmax", x);
  Tensor input = to(x, std::max(dtypeOf(x), DType::U8));
  Ints dims = dim ? Ints(*dim) : Ints();
  if (reducedAxes(call, input, dims).empty())
    return call.result(call.tensor(0));
  return reduce(call, ReduceKind::ArgMax, input, dims, keepdim);
}

Tensor argmin(Operand x, std::optional<int64_t> dim, bool keepdim) {
  Call call("argmin", x);
  return call.result(argmax(mirror(call.tensor(x)), dim, keepdim));
}

Indexed max(Operand x, int64_t dim, bool keepdim) {
  Call call("max", x);
  return {reduce(call, ReduceKind::FirstMax, call.tensor(x), dim, keepdim),
          call.result(argmax(x, dim, keepdim))};
}

Indexed min(Operand x, int64_t dim, bool keepdim) {
  Call call("min", x);
  auto [values, indices] = max(mirror(call.tensor(x)), dim, keepdim);
  return {call.result(mirror(values)), call.result(indices)};
}

Tensor softmax(Operand x, int64_t dim) {
  return softmaxAlong(Call("softmax", x), x, dim, /*isLog=*/false);
}

Tensor log_softmax(Operand x, int64_t dim) {
  return softmaxAlong(Call("log_softmax", x), x, dim, /*isLog=*/true);
}

Tensor cumsum(Operand x, int64_t dim) {
  return accumulate(Call("cumsum", x), ReduceKind::Sum, x, dim);
}

Tensor cumprod(Operand x, int64_t dim) {
  return accumulate(Call("cumprod", x), ReduceKind::Prod, x, dim);
}

} // namespace tinyc
