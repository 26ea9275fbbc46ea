// Ops that move elements without changing them.

#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// Where Python starts or ends a slice at `bound`.
int64_t clampBound(int64_t bound, int64_t size) {
  return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
}

/// The amounts are not negative.
Value padAxis(const Call &call, Value x, int64_t axis, int64_t before, int64_t after,
              PadOptions options) {
  int64_t size = tiny::shapeOf(x)[axis];
  if (options.mode == PadMode::Constant)
    return call->pad(x, axis, before, 1, before + size + after, options.value);
  const int64_t most = std::max(before, after);
  call.require(options.mode != PadMode::Reflect || most < size, "cannot reflect ", most,
               " elements along axis ", axis, ", whose size is ", size);
  call.require(options.mode != PadMode::Circular || most <= size, "cannot wrap ", most,
               " elements around axis ", axis, ", whose size is ", size);
  auto margin = [&](int64_t length, bool isBefore) {
    if (options.mode == PadMode::Reflect)
      return call->slice(x, axis, isBefore ? length : size - 2, -1, length);
    if (options.mode == PadMode::Circular)
      return call->slice(x, axis, isBefore ? size - length : 0, 1, length);
    tiny::Shape shape(tiny::shapeOf(x));
    shape[axis] = length;
    return call->expand(call->slice(x, axis, isBefore ? 0 : size - 1, 1, 1), shape);
  };
  llvm::SmallVector<Value, 3> parts;
  if (before)
    parts.push_back(margin(before, /*isBefore=*/true));
  parts.push_back(x);
  if (after)
    parts.push_back(margin(after, /*isBefore=*/false));
  return call->concat(parts, axis);
}

/// Zeroes the elements of the last two axes whose column minus row is on one side of `diagonal`.
Tensor triangle(const Call &call, const Operand &x, int64_t diagonal, bool isLower) {
  Tensor input = call.tensor(x);
  call.require(input.dim() >= 2, "the operand needs at least 2 axes, but has shape ", input);
  const int64_t rows = input.size(-2), columns = input.size(-1);
  Tensor offset = positions(call, columns) - appendAxes(positions(call, rows), 1);
  diagonal = std::clamp(diagonal, -rows, columns);
  return call.result(where(isLower ? offset <= diagonal : offset >= diagonal, input, false));
}

} // namespace

Tensor reshape(Operand x, const Shape &shape) {
  Call call("reshape", x);
  Tensor input = call.tensor(x);
  call.require(llvm::count(shape, -1) <= 1, "only one size can be -1, but the shape is ", shape);
  call.require(llvm::all_of(shape, [](int64_t size) { return size >= 1 || size == -1; }),
               "every size must be -1 or at least 1, but the shape is ", shape);
  int64_t rest = input.numel();
  for (int64_t size : shape)
    if (size != -1)
      rest = rest % size == 0 ? rest / size : 0;
  call.require(rest == 1 || (rest > 1 && llvm::is_contained(shape, -1)), "cannot reshape the ",
               input.numel(), " elements of ", input, " to ", shape);
  Shape sizes = shape;
  std::ranges::replace(sizes, -1, rest);
  return call.result(call->reshape(call.value(input), sizes));
}

Tensor dsl::appendAxes(Tensor x, int64_t count) {
  Shape shape = x.shape();
  shape.insert(shape.end(), count, 1);
  return reshape(x, shape);
}

Tensor flatten(Operand x, int64_t start_dim, int64_t end_dim) {
  Call call("flatten", x);
  Tensor input = call.tensor(x);
  int64_t first = call.axis(start_dim, input, "start_dim");
  int64_t last = call.axis(end_dim, input, "end_dim");
  call.require(first <= last, "'start_dim' ", start_dim, " comes after 'end_dim' ", end_dim,
               " in shape ", input);
  Shape shape = input.dim() == 0 ? Shape{1} : input.shape();
  shape[last] = -1;
  shape.erase(shape.begin() + first, shape.begin() + last);
  return call.result(reshape(input, shape));
}

Tensor unsqueeze(Operand x, int64_t dim) {
  Call call("unsqueeze", x);
  Shape shape = shapeOf(x);
  int64_t rank = std::ssize(shape) + 1;
  call.require(dim >= -rank && dim < rank, "'dim' is ", dim, ", but a new axis of shape ", shape,
               " can be ", -rank, " to ", rank - 1);
  shape.insert(shape.begin() + (dim < 0 ? dim + rank : dim), 1);
  return call.result(reshape(x, shape));
}

Tensor squeeze(Operand x, const Ints &dim) {
  Call call("squeeze", x);
  Tensor input = call.tensor(x);
  Shape shape = input.shape(), axes = dim.values.empty() ? allAxes(input) : call.axes(dim, input);
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] != 1; });
  return call.result(call->reshape(call.value(input), tiny::dropAxes(shape, axes)));
}

Tensor permute(Operand x, const Ints &dims) {
  Call call("permute", x);
  Tensor input = call.tensor(x);
  call.require(std::ssize(dims.values) == input.dim(), "'dims' is ", dims.values, ", but shape ",
               input, " has ", input.dim(), " axes");
  return call.result(call->permute(call.value(input), call.axes(dims, input, "dims")));
}

Tensor transpose(Operand x, int64_t dim0, int64_t dim1) {
  Call call("transpose", x);
  Tensor input = call.tensor(x);
  int64_t first = call.axis(dim0, input, "dims"), second = call.axis(dim1, input, "dims");
  Shape order = allAxes(input);
  if (first != second)
    std::swap(order[first], order[second]);
  return call.result(permute(input, order));
}

Tensor dsl::moveAxis(Tensor x, int64_t from, int64_t to) {
  Shape order = allAxes(x);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return permute(x, order);
}

Tensor flip(Operand x, const Ints &dims) {
  Call call("flip", x);
  Tensor input = call.tensor(x);
  Value result = call.value(input);
  for (int64_t axis : call.axes(dims, input, "dims"))
    result = call->slice(result, axis, input.size(axis) - 1, -1, input.size(axis));
  return call.result(result);
}

Tensor expand(Operand x, const Shape &shape) {
  Call call("expand", x);
  Shape from = shapeOf(x), sizes = shape;
  for (auto [size, old] : llvm::zip(llvm::reverse(sizes), llvm::reverse(from)))
    size = size == -1 ? old : size;
  call.requireValid(sizes);
  call.require(commonShape(from, sizes) == sizes, "cannot expand ", from, " to ", shape);
  return call.result(call.stretch(x, sizes, dtypeOf(x)));
}

Tensor slice(Operand x, SliceOptions options) {
  Call call("slice", x);
  Tensor input = call.tensor(x);
  int64_t axis = call.axis(options.dim, input), size = input.size(axis);
  call.requireWithin("step", options.step, 1, INT64_MAX);
  int64_t start = clampBound(options.start.value_or(0), size);
  int64_t end = clampBound(options.end.value_or(size), size), step = std::min(options.step, size);
  call.require(start < end, "the slice from ", options.start.value_or(0), " to ",
               options.end.value_or(size), " of an axis of size ", size, " is empty");
  return call.result(
      call->slice(call.value(input), axis, start, step, llvm::divideCeilSigned(end - start, step)));
}

Tensor cat(const std::vector<Tensor> &tensors, int64_t dim, const Place &place) {
  Call call("cat", place);
  call.require(!tensors.empty(), "there is nothing to join");
  Tensor first = tensors.front();
  call.require(first.dim() > 0, "scalars cannot be joined; give them an axis first");
  int64_t axis = call.axis(dim, first);
  DType dtype = DType::Bool;
  for (Tensor part : tensors) {
    call.require(part.dim() == first.dim() &&
                     tiny::dropAxes(part.shape(), axis) == tiny::dropAxes(first.shape(), axis),
                 "shapes ", first, " and ", part, " may differ only along axis ", axis);
    dtype = std::max(dtype, part.dtype());
  }
  auto parts =
      llvm::map_to_vector(tensors, [&](Tensor part) { return call.value(to(part, dtype)); });
  return call.result(call->concat(parts, axis));
}

std::vector<Tensor> chunk(Operand x, int64_t chunks, int64_t dim) {
  Call call("chunk", x);
  call.requireWithin("chunks", chunks, 1, maxOps);
  Tensor input = call.tensor(x);
  int64_t size = input.size(dim), each = llvm::divideCeilSigned(size, chunks);
  call.require(each * (chunks - 1) < size, "an axis of size ", size, " comes out as ",
               llvm::divideCeilSigned(size, each), " chunks, not ", chunks);
  std::vector<Tensor> parts;
  for (int64_t start = 0; start < size; start += each)
    parts.push_back(call.result(slice(input, {.dim = dim, .start = start, .end = start + each})));
  return parts;
}

Tensor stack(const std::vector<Tensor> &tensors, int64_t dim, const Place &place) {
  Call call("stack", place);
  std::vector<Tensor> parts;
  for (Tensor part : tensors) {
    call.require(part.shape() == tensors.front().shape(), "shapes ", tensors.front(), " and ", part,
                 " differ");
    parts.push_back(unsqueeze(part, dim));
  }
  return call.result(cat(parts, dim));
}

std::vector<Tensor> split(Operand x, const std::vector<int64_t> &split_size, int64_t dim) {
  Call call("split", x);
  Tensor input = call.tensor(x);
  for (int64_t size : split_size)
    call.requireWithin("split_size", size, 1);
  call.require(llvm::sum_of(split_size) == input.size(dim), "'split_size' ", split_size,
               " must add up to the ", input.size(dim), " elements along axis ",
               call.axis(dim, input), " of ", input);
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (int64_t size : split_size) {
    parts.push_back(call.result(slice(input, {.dim = dim, .start = start, .end = start + size})));
    start += size;
  }
  return parts;
}

std::vector<Tensor> split(Operand x, int64_t split_size, int64_t dim) {
  Call call("split", x);
  const int64_t size = call.tensor(x).size(dim);
  call.requireWithin("split_size", split_size, llvm::divideCeilSigned(size, maxOps));
  std::vector<int64_t> sizes(size / split_size, split_size);
  if (size % split_size != 0)
    sizes.push_back(size % split_size);
  std::vector<Tensor> parts = split(x, sizes, dim);
  for (Tensor &part : parts)
    part = call.result(part);
  return parts;
}

Tensor roll(Operand x, const Ints &shifts, const Ints &dims) {
  Call call("roll", x);
  const Shape along = dims.values.empty() ? Shape{0} : dims.values;
  call.require(shifts.values.size() == along.size(), "'shifts' ", shifts.values,
               " needs one number for each of 'dims', or just one without them");
  Tensor result = dims.values.empty() ? reshape(x, {-1}) : call.tensor(x);
  for (auto [shift, dim] : llvm::zip(shifts.values, along)) {
    const int64_t axis = call.axis(dim, result, "dims"), size = result.size(axis);
    if (const int64_t wrapped = llvm::mod(shift, size); wrapped != 0)
      result = cat({slice(result, {.dim = axis, .start = -wrapped}),
                    slice(result, {.dim = axis, .end = -wrapped})},
                   axis);
  }
  return call.result(reshape(result, shapeOf(x)));
}

Tensor tril(Operand x, int64_t diagonal) {
  return triangle(Call("tril", x), x, diagonal, /*isLower=*/true);
}

Tensor triu(Operand x, int64_t diagonal) {
  return triangle(Call("triu", x), x, diagonal, /*isLower=*/false);
}

Tensor pad(Operand x, const std::vector<int64_t> &amounts, PadOptions options) {
  Call call("pad", x);
  Tensor input = call.tensor(x);
  call.require(amounts.size() % 2 == 0 && std::ssize(amounts) <= 2 * input.dim(), "'pad' is ",
               amounts, ", but needs a pair for each of the last few axes of ", input);
  call.require(options.mode == PadMode::Constant || options.value == 0,
               "'value' goes only with the mode 'constant'");
  if (input.dtype() != DType::F32 && input.dtype() != DType::Bool) {
    auto [least, most] = rangeOf(input.dtype());
    call.require(options.value >= least && options.value <= most, "'value' ", options.value,
                 " does not fit ", input.dtype());
  }
  for (int64_t amount : amounts)
    call.requireWithin("pad", amount, -maxElements);
  Value result = call.value(input);
  for (int64_t pair = 0; pair < std::ssize(amounts) / 2; ++pair) {
    int64_t axis = input.dim() - 1 - pair, before = amounts[2 * pair],
            after = amounts[2 * pair + 1];
    int64_t size = before + input.size(axis) + after;
    call.require(size >= 1, "padding by ", before, " and ", after, " leaves nothing of axis ", axis,
                 " of ", input);
    call.require(options.mode != PadMode::Circular || std::min(before, after) >= 0,
                 "the mode 'circular' cannot crop, but 'pad' is ", amounts);
    // A negative amount crops.
    result = padAxis(call, result, axis, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0),
                     options);
    result = call->slice(result, axis, std::max<int64_t>(-before, 0), 1, size);
  }
  return call.result(result);
}

} // namespace tinyc
