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

void requireAxes(const Call &call, Tensor input, int64_t rank) {
  call.require(input.dim() == rank + 1 || input.dim() == rank + 2, "the operand needs ", rank + 1,
               " or ", rank + 2, " axes, but has shape ", input);
}

std::vector<Windows> placeWindows(const Call &call, Tensor input, const WindowOptions &options,
                                  int64_t rank) {
  requireAxes(call, input, rank);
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

Tensor adaptivePool(const Call &call, const Operand &x, const Ints &sizes, bool takesLargest,
                    int64_t rank) {
  Tensor input = call.floats(x);
  requireAxes(call, input, rank);
  return call.result(
      poolAdaptively(call, input, perAxis(call, "output_size", sizes, rank, 1), takesLargest));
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

Tensor dsl::windowsAt(const Call &call, Tensor x, int64_t axis, const Shape &places, int64_t taps) {
  const int64_t count = std::ssize(places);
  Shape shape = x.shape();
  shape[axis] = taps;
  shape.insert(shape.begin() + axis, count / taps);
  if (count == x.size(axis) && llvm::equal(places, llvm::seq(count)))
    return reshape(x, shape);
  Tensor index = appendAxes(constant(places, {count}, DType::I64), x.dim() - 1 - axis);
  return reshape(gatherAlong(call, x, axis, index, count), shape);
}

/// A window that is shorter than the others repeats its last element, which no maximum minds.
Tensor dsl::poolAdaptively(const Call &call, Tensor x, const Shape &sizes, bool takesLargest) {
  const int64_t first = x.dim() - std::ssize(sizes);
  for (int64_t axis = x.dim() - 1; axis >= first; --axis) {
    const int64_t size = x.size(axis), count = sizes[axis - first];
    Shape starts, lengths, places;
    for (int64_t window = 0; window < count; ++window) {
      starts.push_back(window * size / count);
      lengths.push_back(llvm::divideCeilSigned((window + 1) * size, count) - starts.back());
    }
    const int64_t taps = *llvm::max_element(lengths);
    for (auto [start, length] : llvm::zip(starts, lengths))
      for (int64_t tap = 0; tap < taps; ++tap)
        places.push_back(start + std::min(tap, length - 1));
    x = windowsAt(call, x, axis, places, taps);
    if (takesLargest)
      continue;
    const int64_t later = x.dim() - 2 - axis;
    Tensor length = appendAxes(constant(lengths, {count}, DType::I64), later);
    if (!llvm::all_equal(lengths))
      x = where(appendAxes(arange(taps), later) < unsqueeze(length, 1), x, 0);
    x = sum(x, axis + 1) / length;
  }
  if (!takesLargest)
    return x;
  auto tapAxes = llvm::map_to_vector(llvm::seq(std::ssize(sizes)),
                                     [&](int64_t i) { return first + 2 * i + 1; });
  return call.wrap(call->reduce(tiny::ReduceKind::FirstMax, call.value(x), tapAxes));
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

Tensor adaptive_max_pool1d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_max_pool1d", x), x, output_size, /*takesLargest=*/true, 1);
}

Tensor adaptive_max_pool2d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_max_pool2d", x), x, output_size, /*takesLargest=*/true, 2);
}

Tensor adaptive_max_pool3d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_max_pool3d", x), x, output_size, /*takesLargest=*/true, 3);
}

Tensor adaptive_avg_pool1d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_avg_pool1d", x), x, output_size, /*takesLargest=*/false, 1);
}

Tensor adaptive_avg_pool2d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_avg_pool2d", x), x, output_size, /*takesLargest=*/false, 2);
}

Tensor adaptive_avg_pool3d(Operand x, const Ints &output_size) {
  return adaptivePool(Call("adaptive_avg_pool3d", x), x, output_size, /*takesLargest=*/false, 3);
}

} // namespace tinyc
