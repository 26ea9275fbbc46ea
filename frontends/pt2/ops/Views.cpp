// The ops whose results share their operand's memory.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

Lens asDeclared(In in) {
  in.ignoreAll();
  return reshaping(in.shape());
}

Lens exchanging(In in, int64_t first, int64_t second) {
  Shape order = dsl::allAxes(in.tensor());
  if (!order.empty())
    std::swap(order[in.call.axis(first, in.tensor())], order[in.call.axis(second, in.tensor())]);
  return permuting(order);
}

Lens moving(In in) {
  const Shape from = in.call.axes(in.integers("source"), in.tensor());
  const Shape to = in.call.axes(in.integers("destination"), in.tensor());
  require(from.size() == to.size(), "'source' and 'destination' differ in length");
  Shape order(in.tensor().dim(), -1);
  for (auto [axis, place] : llvm::zip(from, to))
    order[place] = axis;
  for (const int64_t axis : dsl::tiny::otherAxes(in.tensor().dim(), from))
    *llvm::find(order, -1) = axis;
  return permuting(order);
}

Lens slicingOf(In in, const Shape &result) {
  const int64_t start = in.integer("start", 0), dim = in.integer("dim", 0);
  return slicing({dim, start, in.integer("end", INT64_MAX), in.integer("step", 1)}, result);
}

/// The `length` entries from the argument `key` on, which may count from the end.
Lens run(In in, Key key, int64_t length, const Shape &result) {
  const int64_t dim = in.integer("dim"), size = in.tensor().size(dim), given = in.integer(key);
  require(given >= -size && given < size && length <= size, "the index ", given,
          " is outside an axis of size ", size);
  const int64_t start = given < 0 ? given + size : given;
  return slicing({dim, start, start + length}, result);
}

/// Consecutive parts, whose sizes the results have.
Several<Lens> cutting(In in) {
  const int64_t axis = in.call.axis(in.integer("dim", 0), in.tensor());
  in.ignoreAll();
  std::vector<Lens> parts;
  int64_t start = 0;
  for (const Layout &part : in.results) {
    const int64_t length = std::ssize(part.shape) == in.ranked().dim() ? part.shape[axis] : 1;
    parts.push_back(slicing({axis, start, start + length}, part.shape));
    start += length;
  }
  require(start == in.tensor().size(axis), "tinyc lacks parts that overlap");
  return parts;
}

Lens diagonalOf(In in) {
  const int64_t offset = in.integer("offset", 0);
  const Shape pair = in.call.axes({in.integer("dim1", 0), in.integer("dim2", 1)}, in.tensor());
  require(pair.size() == 2, "a scalar has no diagonal");
  Shape order = ArrayRef(dsl::tiny::otherAxes(in.tensor().dim(), pair));
  llvm::append_range(order, pair);
  return picking([=](Tensor base) {
    Tensor x = permute(base, order);
    const int64_t rows = x.size(-2), columns = x.size(-1);
    require(offset > -rows && offset < columns, "the diagonal has no elements");
    const int64_t length =
        offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns);
    const int64_t start = offset >= 0 ? offset : -offset * columns;
    return slice(flatten(x, -2),
                 {-1, start, start + (length - 1) * (columns + 1) + 1, columns + 1});
  });
}

Lens windowing(In in) {
  const int64_t axis = in.call.axis(in.integer("dimension"), in.tensor());
  const int64_t size = in.integer("size"), step = in.integer("step"),
                length = in.ranked().size(axis);
  require(size >= 1 && size <= length && step >= 1, "the windows do not fit their axis");
  return picking([=, &call = in.call](Tensor base) {
    mlir::Value x = call.value(base.dim() ? base : unsqueeze(base, 0));
    return call.wrap(
        call->unfold(x, {axis, 0, std::min(step, length), 1}, (length - size) / step + 1, size));
  });
}

/// `base` must fill its memory, in whatever order of axes.
Lens striding(In in, const Layout &base, const Shape &shape) {
  const Shape strides = in.integers("stride");
  const int64_t offset = in.integer("storage_offset", in.alias(0).layout.offset) - base.offset;
  in.ignore({"size"});
  Shape order = dsl::allAxes(in.alias(0).root().read());
  llvm::stable_sort(order, [&](int64_t a, int64_t b) { return base.strides[a] > base.strides[b]; });
  const Layout inMemory = {ArrayRef(dsl::tiny::pickAxes(base.shape, order)),
                           ArrayRef(dsl::tiny::pickAxes(base.strides, order)), 0, base.type};
  const int64_t elements = llvm::product_of(base.shape);
  double last = static_cast<double>(offset);
  for (auto [size, stride] : llvm::zip(shape, strides))
    last += (size - 1.0) * std::abs(static_cast<double>(stride));
  require(inMemory.canView({{elements}, {1}, 0, base.type}) && offset >= 0 && last < elements,
          "this reads memory outside the tensor that it starts from");
  return picking([=](Tensor x) {
    Tensor places = identity(offset);
    for (auto [size, stride] : llvm::zip(shape, strides))
      places = unsqueeze(places, -1) + arange(size) * stride;
    return reshape(index_select(reshape(permute(x, order), {-1}), 0, reshape(places, {-1})), shape);
  });
}

/// What `slice_scatter` and its kin give: the operand, with `src` where a view would read.
Tensor putThrough(In in, const Lens &lens) {
  return lens.put(in.tensor(), to(in.tensor(1), in.dtype()));
}

} // namespace

void addViews(OpTable &table) {
  table.addView(
      "view _unsafe_view view_as squeeze unsqueeze unflatten alias lift_fresh resize positive "
      "resolve_conj resolve_neg conj real",
      [](In in) {
        require(in.results[0].type == in.alias(0).layout.type,
                "tinyc cannot view bits as another type");
        return asDeclared(in);
      });
  table.addView("reshape reshape_as flatten ravel contiguous to type_as", asDeclared,
                Op::Sharing::WherePossible);
  table.addView("detach",
                [](In) { return Lens{detach, [](Tensor, Tensor part) { return part; }}; });
  table.addView("permute", [](In in) { return permuting(in.integers("dims")); });
  table.addView("transpose swapaxes swapdims",
                [](In in) { return exchanging(in, in.integer(1), in.integer(2)); });
  table.addView("t mT mH adjoint matrix_H",
                [](In in) { return exchanging(in, in.tensor().dim() < 2 ? -1 : -2, -1); });
  table.addView("numpy_T", [](In in) {
    const Shape axes = dsl::allAxes(in.tensor());
    return permuting({axes.rbegin(), axes.rend()});
  });
  table.addView("movedim moveaxis", moving);
  table.addView("expand expand_as broadcast_to", [](In in) {
    return in.ignoreAll(), picking([shape = in.shape()](Tensor x) { return expand(x, shape); });
  });
  table.addView("slice", [](In in) { return slicingOf(in, in.shape()); });
  table.addView("select", [](In in) { return run(in, "index", 1, in.shape()); });
  table.addView("narrow", [](In in) { return run(in, "start", in.integer("length"), in.shape()); });
  table.addView("split split_with_sizes unsafe_split unsafe_split_with_sizes chunk unsafe_chunk "
                "tensor_split unbind",
                cutting);
  table.addView("diagonal", diagonalOf);
  table.addView("unfold", windowing);
  table.addView(
      "as_strided", [](In in) { return striding(in, in.alias(0).root().layout, in.shape()); },
      Op::Sharing::WholeStorage);

  table.add("slice_scatter", [](In in) {
    return in.alias(1).layout.isEmpty() ? (in.ignoreAll(), in.tensor())
                                        : putThrough(in, slicingOf(in, in.tensor(1).shape()));
  });
  table.add("select_scatter",
            [](In in) { return putThrough(in, run(in, "index", 1, in.tensor(1).shape())); });
  table.add("diagonal_scatter", [](In in) { return putThrough(in, diagonalOf(in)); });
}

} // namespace tinyc::pt2
