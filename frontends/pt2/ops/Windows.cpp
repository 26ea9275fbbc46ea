// Pooling, patches and resampling.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

#include <cmath>

namespace tinyc::pt2 {
namespace {

struct Windows {
  Windows(In in, int64_t rank)
      : call(in.call), rank(rank),
        kernel(perAxis(call, "kernel_size", in.integers("kernel_size"), rank, 1)),
        stride(perAxis(call, "stride", in.integers("stride", kernel), rank, 1)),
        padding(perAxis(call, "padding", in.integers("padding", {0}), rank, 0)),
        dilation(perAxis(call, "dilation", in.integers("dilation", {1}), rank, 1)),
        ceilMode(in.flag("ceil_mode")) {}

  Tensor largest(Tensor x) const {
    return std::array{max_pool1d, max_pool2d, max_pool3d}[rank - 1](x, kernel, stride, padding,
                                                                    dilation, ceilMode);
  }

  /// The elements of each window along a new last axis. `counts` ends with how many there are.
  Tensor taps(Tensor x, ArrayRef<int64_t> counts, double fill) const {
    require(x.dim() > rank, "the operand has too few axes");
    mlir::Value all = call.value(x);
    for (auto [i, count] : llvm::enumerate(counts.take_back(rank))) {
      require(count >= 1, "the kernel is larger than the operand");
      all = call->unfold(
          all, {x.dim() - rank + static_cast<int64_t>(i), -padding[i], stride[i], dilation[i]},
          count, kernel[i], fill);
    }
    call.requireValid(dsl::tiny::shapeOf(all).vec());
    return flatten(call.wrap(all), x.dim());
  }

  /// As `torch.nn.Unfold`.
  Tensor patches(Tensor x) const {
    Shape counts;
    for (int64_t i = 0; i < rank; ++i)
      counts.push_back(llvm::divideFloorSigned(x.size(i - rank) + 2 * padding[i] -
                                                   dilation[i] * (kernel[i] - 1) - 1,
                                               stride[i]) +
                       1);
    return flatten(transpose(flatten(taps(x, counts, 0), -3, -2), -1, -2), -3, -2);
  }

  const dsl::Call &call;
  int64_t rank;
  Shape kernel, stride, padding, dilation;
  bool ceilMode;
};

/// Each element's place among those of its last `rank` axes.
Tensor placesIn(Tensor x, int64_t rank) {
  const Shape sizes = ArrayRef(x.shape()).take_back(rank);
  return expand(reshape(arange(llvm::product_of(sizes)), sizes), x.shape());
}

Several<Tensor> maxPool(In in, int64_t rank) {
  const Windows windows(in, rank);
  Tensor x = in.tensor(), largest = windows.largest(x);
  Tensor winners = argmax(windows.taps(x, largest.shape(), -INFINITY), -1, true);
  return {largest,
          squeeze(gather(windows.taps(placesIn(x, rank), largest.shape(), 0), -1, winners), -1)};
}

Tensor averagePool(In in, Tensor x, int64_t rank) {
  const Windows own(in, rank);
  Tensor mean = std::array{avg_pool1d, avg_pool2d, avg_pool3d}[rank - 1](
      x, own.kernel, own.stride, own.padding, own.ceilMode, in.flag("count_include_pad", true));
  return in.has("divisor_override")
             ? sum(own.taps(x, mean.shape(), 0), -1) / in.real("divisor_override")
             : mean;
}

Tensor poolTo(In in, Tensor x, ArrayRef<int64_t> result, int64_t rank, bool takesLargest) {
  require(x.dim() > rank && std::ssize(result) == x.dim(), "the operand has too few axes");
  in.ignore({"output_size"});
  const Shape sizes = result.take_back(rank), axes = ArrayRef(dsl::allAxes(x)).take_back(rank);
  if (llvm::product_of(sizes) == 1 && !takesLargest)
    return mean(x, axes, /*keepdim=*/true);
  return poolAdaptively(in.call, x, perAxis(in.call, "output_size", sizes, rank, 1), takesLargest);
}

/// The indices come one axis after another, from the last, so that the first maximum wins.
Several<Tensor> adaptiveMaxPool(In in, int64_t rank) {
  Tensor largest = poolTo(in, in.tensor(), in.shape(), rank, true), x = in.tensor(),
         places = placesIn(x, rank);
  for (int64_t axis = x.dim() - 1; axis >= x.dim() - rank; --axis) {
    const int64_t size = x.size(axis), count = largest.size(axis), later = x.dim() - 1 - axis;
    Tensor window = unsqueeze(arange(count), 1), own = arange(size);
    Tensor isInside = (own + 1) * count > window * size && own * count < (window + 1) * size;
    Tensor winners =
        argmax(where(dsl::appendAxes(isInside, later), unsqueeze(x, axis), -INFINITY), axis + 1);
    x = gather(x, axis, winners);
    places = gather(places, axis, winners);
  }
  return {largest, places};
}

/// Puts each element at its place among the last `rank` axes of zeros of shape `shape`.
Tensor unpool(Tensor x, Tensor places, const Shape &shape, int64_t rank, decltype(&scatter) send) {
  return reshape(
      send(flatten(constant({0}, shape), -rank), -1, flatten(places, -rank), flatten(x, -rank)),
      shape);
}

void addPools(OpTable &table) {
  for (const int64_t rank : {1, 2, 3}) {
    table.add(compose("max_pool", rank, "d"),
              [=](In in) { return Windows(in, rank).largest(in.tensor()); });
    table.add(compose("max_pool", rank, "d_with_indices"),
              [=](In in) { return maxPool(in, rank); });
    table.add(compose("avg_pool", rank, "d"),
              [=](In in) { return averagePool(in, in.tensor(), rank); });
    table.add(compose("adaptive_max_pool", rank, "d"),
              [=](In in) { return adaptiveMaxPool(in, rank); });
    table.add(compose("adaptive_avg_pool", rank, 'd',
                      rank > 1 ? compose(" _adaptive_avg_pool", rank, 'd') : ""),
              [=](In in) { return poolTo(in, in.tensor(), in.shape(), rank, false); });
  }
  for (const int64_t rank : {2, 3})
    table.add(compose("max_unpool", rank, "d"), [=](In in) {
      // Where windows overlap, several elements share a place, and each gets its gradient.
      Tensor x = in.tensor(), places = in.tensor("indices");
      in.ignoreAll();
      return unpool(detach(x), places, in.shape(), rank, scatter) +
             unpool(where(abs(x) < INFINITY, x - detach(x), 0), places, in.shape(), rank,
                    scatter_add);
    });
  table.add("max_pool2d_with_indices_backward", [](In in) {
    return in.ignoreAll(), unpool(in.tensor(), in.tensor("indices"), in.shape(), 2, scatter_add);
  });
  table.add("avg_pool2d_backward", [](In in) {
    return pullBack(in, in.tensor(), {in.tensor(1)},
                    [&](ArrayRef<Tensor> x) { return averagePool(in, x[0], 2); });
  });
  table.add("_adaptive_avg_pool2d_backward", [](In in) {
    return pullBack(in, in.tensor(), {in.tensor(1)}, [&](ArrayRef<Tensor> x) {
      return poolTo(in, x[0], in.tensor().shape(), 2, false);
    });
  });
  table.add("im2col", [](In in) { return Windows(in, 2).patches(in.tensor()); });
  table.add("col2im", [](In in) {
    in.ignore({"output_size"});
    return pullBack(in, in.tensor(), {constant({0}, in.shape())},
                    [&](ArrayRef<Tensor> x) { return Windows(in, 2).patches(x[0]); });
  });
}

Tensor resize(In in, Interpolation mode) {
  InterpolateOptions options = {.scale_factor = in.reals("scale_factors"),
                                .mode = mode,
                                .align_corners = in.flag("align_corners"),
                                .antialias = StringRef(in.node.target).contains("_aa.")};
  for (const char *key : {"scales", "scales_d", "scales_h", "scales_w"})
    llvm::append_range(options.scale_factor, in.reals(key));
  const Shape size = in.integers("output_size");
  if (options.scale_factor.empty())
    options.size = size;
  return interpolate(in.tensor(), options);
}

void addResampling(OpTable &table) {
  using enum Interpolation;
  for (auto [names, mode] : std::initializer_list<std::pair<const char *, Interpolation>>{
           {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", Nearest},
           {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
            NearestExact},
           {"upsample_linear1d", Linear},
           {"upsample_bilinear2d _upsample_bilinear2d_aa", Bilinear},
           {"upsample_trilinear3d", Trilinear},
           {"upsample_bicubic2d _upsample_bicubic2d_aa", Bicubic}})
    table.add(names, [mode](In in) { return resize(in, mode); });
  table.add("grid_sampler grid_sampler_2d grid_sampler_3d", [](In in) {
    const uint64_t mode = in.integer("interpolation_mode"), padding = in.integer("padding_mode");
    require(mode < 3 && padding < 3, "tinyc lacks this mode");
    return grid_sample(in.tensor(), in.tensor("grid"),
                       {std::array{Bilinear, Nearest, Bicubic}[mode],
                        static_cast<GridPadding>(padding), in.flag("align_corners")});
  });
}

} // namespace

void addWindowOps(OpTable &table) {
  addPools(table);
  addResampling(table);
}

} // namespace tinyc::pt2
