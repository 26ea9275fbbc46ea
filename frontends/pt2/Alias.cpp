#include "frontends/pt2/Alias.h"

namespace tinyc::pt2 {

Lens reshaping(const Shape &shape) {
  return {[=](Tensor base) { return reshape(base, shape); },
          [](Tensor base, Tensor part) { return reshape(part, base.shape()); }};
}

Lens permuting(const Shape &order) {
  auto restore = [=](Tensor, Tensor part) {
    Shape inverse(order.size());
    for (auto [place, axis] : llvm::enumerate(order))
      inverse[llvm::mod(axis, part.dim())] = static_cast<int64_t>(place);
    return permute(part, inverse);
  };
  return {[=](Tensor base) { return permute(base, order); }, restore};
}

Lens slicing(SliceOptions range, const Shape &result) {
  auto get = [=](Tensor base) { return reshape(slice(base, range), result); };
  if (range.step != 1)
    return picking(get);
  auto put = [=](Tensor base, Tensor part) {
    const int64_t size = base.size(range.dim), given = range.start.value_or(0);
    const int64_t start = std::clamp<int64_t>(given < 0 ? given + size : given, 0, size);
    std::vector<Tensor> parts = {reshape(part, slice(base, range).shape())};
    const int64_t end = start + parts[0].size(range.dim);
    if (start > 0)
      parts.insert(parts.begin(), slice(base, {.dim = range.dim, .end = start}));
    if (end < size)
      parts.push_back(slice(base, {.dim = range.dim, .start = end}));
    return cat(parts, range.dim);
  };
  return {get, put};
}

Lens picking(const std::function<Tensor(Tensor)> &pick) {
  auto put = [=](Tensor base, Tensor part) {
    Tensor places = reshape(pick(reshape(arange(base.numel()), base.shape())), {-1});
    return reshape(scatter(reshape(base, {-1}), 0, places, reshape(part, {-1})), base.shape());
  };
  return {pick, put};
}

/// The sizes and strides that are left once neighbouring axes are joined where they can be.
static Shape runsOf(const Layout &layout) {
  Shape runs;
  for (auto [size, stride] : llvm::zip(layout.shape, layout.strides)) {
    if (size == 1)
      continue;
    if (runs.empty() || static_cast<uint64_t>(runs.back()) != static_cast<uint64_t>(size) * stride)
      llvm::append_values(runs, 1, 0);
    runs.end()[-2] *= size;
    runs.back() = stride;
  }
  return runs;
}

bool Layout::canView(const Layout &other) const {
  return type == other.type && runsOf(*this) == runsOf(other);
}

Alias::Alias(Layout layout, Alias &base, Lens lens)
    : layout(std::move(layout)), owner(base.owner), base(&base), lens(std::move(lens)), version(-1),
      depth(base.depth + 1) {
  constexpr int64_t deepest = 1000;
  require(depth <= deepest, "this is a view of views, over the limit of ", deepest, " deep");
}

Tensor Alias::read() {
  if (base && version != owner->version) {
    value = lens.get(base->read());
    version = owner->version;
  }
  require(!layout.isEmpty(), "an operand has no elements, and tinyc's tensors need at least one");
  require(value.defined(), "an operand is a result that tinyc does not compute");
  return value;
}

void Alias::write(Tensor next) {
  if (base)
    return base->write(lens.put(base->read(), next));
  value = next;
  ++version;
}

} // namespace tinyc::pt2
