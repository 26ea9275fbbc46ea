// Ops that send elements to positions from a tensor.

#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;
using tiny::ReduceKind;

namespace {

/// `values` and `index` have one shape, which is that of `target` but along `axis`.
struct Sending {
  Tensor combine(ReduceKind kind, Tensor x) const {
    return call.wrap(
        call->scatter(kind, call.value(x), call.value(index), axis, target.size(axis)));
  }

  Tensor arrivals() const {
    return combine(ReduceKind::Sum, constant({1}, index.shape(), DType::I32));
  }

  /// Only the last of the elements that go to one place arrives, and so only that has a gradient.
  Tensor overwrite() const {
    Tensor places = expand(appendAxes(positions(call, index.size(axis)), index.dim() - 1 - axis),
                           index.shape());
    Tensor last = combine(ReduceKind::Max, places);
    return where(last >= 0, gatherAlong(call, values, axis, last, target.size(axis)), target);
  }

  /// The target's own element competes as one more, so that a tie splits the gradient evenly.
  Tensor competeWithTarget(ReduceKind kind) const {
    Tensor own =
        expand(appendAxes(arange(target.size(axis)), index.dim() - 1 - axis), target.shape());
    const Sending joined{call, target, cat({target, values}, axis), cat({own, index}, axis), axis};
    return joined.combine(kind, joined.values);
  }

  Tensor reduce(ScatterReduction reduction, bool includesTarget) const {
    using enum ScatterReduction;
    const ReduceKind kind = reduction == Prod   ? ReduceKind::Prod
                            : reduction == Amax ? ReduceKind::Max
                            : reduction == Amin ? ReduceKind::Min
                                                : ReduceKind::Sum;
    Tensor result = combine(kind, values);
    if (includesTarget)
      result = kind == ReduceKind::Sum    ? target + result
               : kind == ReduceKind::Prod ? target * result
                                          : competeWithTarget(kind);
    if (reduction == Mean) {
      Tensor count = includesTarget ? arrivals() + 1 : maximum(arrivals(), 1);
      result = result.dtype() == DType::F32 ? result / count
                                            : to(floor_divide(result, count), result.dtype());
    }
    return includesTarget ? result : where(arrivals() > 0, result, target);
  }

  const Call &call;
  Tensor target, values, index;
  int64_t axis;
};

using Action = llvm::function_ref<Tensor(const Sending &)>;

/// Truth values take part as numbers, so that their sum is "or".
Tensor send(const Call &call, Tensor target, const Operand &values, Tensor index, int64_t axis,
            Action action) {
  const DType dtype = target.dtype() == DType::Bool ? DType::I32 : target.dtype();
  const Tensor sent = to(call.wrap(call.stretch(values, index.shape(), target.dtype())), dtype);
  return to(action({call, to(target, dtype), sent, index, axis}), target.dtype());
}

void requireType(const Call &call, Tensor target, const Operand &values) {
  call.require(std::holds_alternative<Number>(values.value) || shapeOf(values).empty() ||
                   dtypeOf(values) == target.dtype(),
               "cannot put ", dtypeOf(values), " into ", target.dtype(), "; cast it first");
}

/// The first `shape` elements of `x`.
Tensor corner(Tensor x, const Shape &shape) {
  for (auto [axis, size] : llvm::enumerate(shape))
    x = slice(x, {.dim = static_cast<int64_t>(axis), .end = size});
  return x;
}

/// The index may cover only a corner of the source, and of the target's other axes.
Tensor scatterWith(const Call &call, const Operand &x, int64_t dim, const Operand &index,
                   const Operand &src, Action action) {
  Tensor target = call.tensor(x), places = call.indices(index, "the index");
  const int64_t axis = call.axis(dim, target);
  requireType(call, target, src);
  call.require(target.dim() > 0 && places.dim() == target.dim(), "the index ", places,
               " needs as many axes as ", target, ", and at least one");
  Shape covered = places.shape(), margins;
  covered[axis] = target.size(axis);
  for (int64_t own = target.dim() - 1; own >= 0; --own) {
    call.require(covered[own] <= target.size(own), "the index ", places, " can be larger than ",
                 target, " only along axis ", axis);
    llvm::append_values(margins, 0, target.size(own) - covered[own]);
  }
  const bool isScalar = shapeOf(src).empty();
  call.require(isScalar || llvm::equal(shapeOf(src), places.shape(), std::greater_equal()),
               "the source ", shapeOf(src), " must be at least as large as the index ", places);
  places = call.checked(places, target.size(axis), "an index");
  Tensor part =
      send(call, corner(target, covered), isScalar ? src : corner(call.tensor(src), places.shape()),
           places, axis, action);
  if (covered == target.shape())
    return call.result(part);
  return call.result(
      where(pad(constant({true}, covered, DType::Bool), margins), pad(part, margins), target));
}

Tensor addUp(const Sending &sending) { return sending.reduce(ScatterReduction::Sum, true); }

/// How many entries a mask selects depends on the data, so they all get the same values.
Tensor putWhere(const Call &call, Tensor target, Tensor mask, const Operand &values,
                bool accumulates) {
  const Shape shape = target.shape();
  call.require(mask.dim() <= target.dim() &&
                   ArrayRef(shape).take_front(mask.dim()) == ArrayRef(mask.shape()),
               "the mask ", mask, " must have the first sizes of ", target);
  const Shape entry(shape.begin() + mask.dim(), shape.end());
  call.require(commonShape(shapeOf(values), entry) == entry, "with a mask, the values ",
               shapeOf(values), " must broadcast to one entry, ", entry);
  Tensor own = call.wrap(call.stretch(values, shape, target.dtype()));
  return where(appendAxes(mask, std::ssize(entry)), accumulates ? target + own : own, target);
}

} // namespace

Tensor scatter(Operand x, int64_t dim, Operand index, Operand src) {
  return scatterWith(Call("scatter", x), x, dim, index, src, std::mem_fn(&Sending::overwrite));
}

Tensor scatter_add(Operand x, int64_t dim, Operand index, Operand src) {
  return scatterWith(Call("scatter_add", x), x, dim, index, src, addUp);
}

Tensor scatter_reduce(Operand x, int64_t dim, Operand index, Operand src, ScatterReduction reduce,
                      bool include_self) {
  return scatterWith(Call("scatter_reduce", x), x, dim, index, src,
                     [&](const Sending &sending) { return sending.reduce(reduce, include_self); });
}

Tensor index_add(Operand x, int64_t dim, Operand index, Operand source, Number alpha) {
  Call call("index_add", x);
  Tensor target = call.tensor(x), list = call.indices(index, "the index");
  call.require(list.dim() <= 1, "the index must be a list, but has shape ", list);
  const int64_t axis = call.axis(dim, target), size = target.size(axis);
  requireType(call, target, source);
  Shape shape = target.shape();
  shape[axis] = list.numel();
  call.require(shapeOf(source) == shape, "for the index ", list, " into ", target,
               ", the source must have shape ", shape, ", not ", shapeOf(source));
  list = appendAxes(call.checked(list, size, "an index"), target.dim() - 1 - axis);
  return call.result(send(call, target, source * alpha, expand(list, shape), axis, addUp));
}

Tensor index_put(Operand x, const std::vector<Tensor> &indices, Operand values, bool accumulate) {
  Call call("index_put", x);
  Tensor target = call.tensor(x), place = call.tensor(0);
  requireType(call, target, values);
  const int64_t count = std::ssize(indices);
  call.require(count >= 1 && count <= target.dim(), "there are ", count, " indices for the ",
               target.dim(), " axes of ", target);
  if (count == 1 && indices[0].dtype() == DType::Bool)
    return call.result(putWhere(call, target, indices[0], values, accumulate));
  for (int64_t axis = 0; axis < count; ++axis) {
    const int64_t size = target.size(axis);
    Tensor own = call.indices(indices[axis], "an index");
    own = call.checked(own, own >= -size && own < size, "an index",
                       compose("[", -size, ", ", size, ")"));
    place = place * size + where(own < 0, own + size, own);
  }
  Tensor entries = flatten(target, 0, count - 1);
  Shape shape = place.shape(), flat = entries.shape();
  llvm::append_range(shape, llvm::drop_begin(flat));
  flat[0] = place.numel();
  call.require(commonShape(shapeOf(values), shape) == shape, "the values ", shapeOf(values),
               " do not broadcast to the selected ", shape);
  Tensor sent = reshape(call.wrap(call.stretch(values, shape, target.dtype())), flat);
  place = expand(appendAxes(reshape(place, {-1}), entries.dim() - 1), flat);
  Tensor result = send(call, entries, sent, place, 0, [&](const Sending &sending) {
    return accumulate ? addUp(sending) : sending.overwrite();
  });
  return call.result(reshape(result, target.shape()));
}

} // namespace tinyc
