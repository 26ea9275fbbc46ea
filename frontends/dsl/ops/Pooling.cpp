// Pooling and upsampling.

#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// The windows along one axis.
struct Windows {
  int64_t axis, size, taps, stride, padding, dilation, count;
};

/// What the caller says of the windows.
struct WindowOptions {
  Ints kernel, stride, padding, dilation;
  bool ceilMode;
};

std::vector<Windows> placeWindows(const Call &call, Tensor input, const WindowOptions &options,
                                  int64_t rank) {
  call.require(input.dim() == rank + 1 || input.dim() == rank + 2, "the operand needs ", rank + 1,
               " or ", rank + 2, " axes, but has shape ", input);
  Shape kernel = perAxis(call, "kernel_size", options.kernel, rank, 1);
  Shape stride =
      options.stride.values.empty() ? kernel : perAxis(call, "stride", options.stride, rank, 1);
  Shape padding = perAxis(call, "padding", options.padding, rank, 0);
  Shape dilation = perAxis(call, "dilation", options.dilation, rank, 1);
  std::vector<Windows> all;
  for (int64_t i = 0; i < rank; ++i) {
    call.require(padding[i] <= kernel[i] / 2, "'padding' ", padding,
                 " can be at most half of 'kernel_size' ", kernel);
    int64_t axis = input.dim() - rank + i, size = input.size(axis);
    int64_t span = (kernel[i] - 1) * dilation[i] + 1, padded = size + 2 * padding[i];
    int64_t room = padded - span + (options.ceilMode ? stride[i] - 1 : 0);
    call.require(room >= 0, "the kernel spans ", span, " elements, but axis ", axis, " of ", input,
                 " has only ", padded, padded == size ? "" : " with its padding");
    int64_t count = room / stride[i] + 1;
    // No window starts in the padding at the end.
    if (options.ceilMode && (count - 1) * stride[i] >= size + padding[i])
      --count;
    all.push_back({axis, size, kernel[i], stride[i], padding[i], dilation[i], count});
  }
  return all;
}

Tensor reduceWindows(const Call &call, tiny::ReduceKind kind, Tensor input, ArrayRef<Windows> all,
                     double fill) {
  Value taps = call.value(input);
  Shape tapAxes;
  for (const Windows &windows : all) {
    tapAxes.push_back(tiny::rankOf(taps));
    taps = call->unfold(taps, {windows.axis, -windows.padding, windows.stride, windows.dilation},
                        windows.count, windows.taps, fill);
  }
  call.requireValid(tiny::shapeOf(taps).vec());
  return call.wrap(call->reduce(kind, taps, tapAxes));
}

Tensor maxPool(const Call &call, const Operand &x, const WindowOptions &options, int64_t rank) {
  Tensor input = call.tensor(x);
  call.require(input.dtype() != DType::Bool, "the operand cannot be bool; cast it first");
  std::vector<Windows> all = placeWindows(call, input, options, rank);
  return call.result(reduceWindows(call, tiny::ReduceKind::FirstMax, input, all, -INFINITY));
}

/// How many taps of each window count: a scalar if they all do.
Tensor countTaps(const Call &call, const Windows &windows, bool countsPadding) {
  int64_t margin = countsPadding ? windows.padding : 0, end = windows.size + margin;
  int64_t lastStart = (windows.count - 1) * windows.stride - windows.padding;
  if (margin == windows.padding && lastStart + windows.taps <= end)
    return call.tensor(static_cast<double>(windows.taps));
  Tensor starts = arange(windows.count) * windows.stride - windows.padding;
  return to(minimum(starts + windows.taps, end) - maximum(starts, -margin), DType::F32);
}

Tensor avgPool(const Call &call, const Operand &x, const WindowOptions &options, bool countsPadding,
               int64_t rank) {
  Tensor input = call.floats(x), divisor = call.tensor(1.0);
  std::vector<Windows> all = placeWindows(call, input, options, rank);
  for (const Windows &windows : all) {
    Tensor taps = countTaps(call, windows, countsPadding);
    divisor *= taps.dim() == 0 ? taps : appendAxes(taps, input.dim() - 1 - windows.axis);
  }
  return call.result(reduceWindows(call, tiny::ReduceKind::Sum, input, all, 0) / divisor);
}

/// Each element of `x`, `factor` times along a new axis after `axis`.
Tensor repeat(Tensor x, int64_t axis, int64_t factor) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, factor);
  return expand(unsqueeze(x, axis + 1), shape);
}

/// Like `repeat`, but each copy leans toward the neighbour on its side. An edge is its own.
Tensor interpolate(Tensor x, int64_t axis, int64_t factor) {
  if (x.size(axis) == 1)
    return repeat(x, axis, factor);
  Tensor edged =
      cat({slice(x, {.dim = axis, .end = 1}), x, slice(x, {.dim = axis, .start = -1})}, axis);
  edged = unsqueeze(edged, axis + 1);
  Tensor lean = appendAxes((arange(factor) + 0.5) / factor - 0.5, x.dim() - 1 - axis);
  Tensor neighbour = where(lean < 0, slice(edged, {.dim = axis, .end = -2}),
                           slice(edged, {.dim = axis, .start = 2}));
  return (1 - abs(lean)) * unsqueeze(x, axis + 1) + abs(lean) * neighbour;
}

} // namespace

Shape dsl::perAxis(const Call &call, StringRef attribute, const Ints &given, int64_t rank,
                   int64_t least) {
  // Small enough that no product with a size overflows.
  constexpr int64_t most = int64_t{1} << 26;
  const Shape &values = given.values;
  call.require(values.size() == 1 || std::ssize(values) == rank, "'", attribute,
               "' needs one integer", rank > 1 ? compose(" or ", rank) : "", ", not ", values);
  for (int64_t value : values)
    call.requireWithin(attribute, value, least, most);
  return values.size() == 1 ? Shape(rank, values[0]) : values;
}

Tensor max_pool1d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  const Ints &dilation, bool ceil_mode) {
  return maxPool(Call("max_pool1d", x), x, {kernel_size, stride, padding, dilation, ceil_mode}, 1);
}

Tensor max_pool2d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  const Ints &dilation, bool ceil_mode) {
  return maxPool(Call("max_pool2d", x), x, {kernel_size, stride, padding, dilation, ceil_mode}, 2);
}

Tensor max_pool3d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  const Ints &dilation, bool ceil_mode) {
  return maxPool(Call("max_pool3d", x), x, {kernel_size, stride, padding, dilation, ceil_mode}, 3);
}

Tensor avg_pool1d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  bool ceil_mode, bool count_include_pad) {
  return avgPool(Call("avg_pool1d", x), x, {kernel_size, stride, padding, 1, ceil_mode},
                 count_include_pad, 1);
}

Tensor avg_pool2d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  bool ceil_mode, bool count_include_pad) {
  return avgPool(Call("avg_pool2d", x), x, {kernel_size, stride, padding, 1, ceil_mode},
                 count_include_pad, 2);
}

Tensor avg_pool3d(Operand x, const Ints &kernel_size, const Ints &stride, const Ints &padding,
                  bool ceil_mode, bool count_include_pad) {
  return avgPool(Call("avg_pool3d", x), x, {kernel_size, stride, padding, 1, ceil_mode},
                 count_include_pad, 3);
}

Tensor upsample(Operand x, const Ints &scale_factor, UpsampleMode mode) {
  Call call("upsample", x);
  bool isNearest = mode == UpsampleMode::Nearest;
  Tensor result = isNearest ? call.tensor(x) : call.floats(x);
  call.require(isNearest ? result.dim() >= 3 : result.dim() == 4, "the operand needs ",
               isNearest ? "at least 3" : "4", " axes, but has shape ", result);
  int64_t axis = 2;
  for (int64_t factor : perAxis(call, "scale_factor", scale_factor, result.dim() - 2, 1)) {
    if (factor > 1)
      result = flatten((isNearest ? repeat : interpolate)(result, axis, factor), axis, axis + 1);
    ++axis;
  }
  return call.result(result);
}

} // namespace tinyc
