#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// Along each spatial axis, window o has its tap t at o·stride + t·dilation − padding.
struct Geometry {
  Shape kernel, stride, dilation, padding{};
  /// The spatial sizes of the result.
  Shape sizes{};
  bool isTransposed = false;

  int64_t span(int64_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
};

Shape join(Shape front, ArrayRef<int64_t> back) {
  llvm::append_range(front, back);
  return front;
}

/// Checks what both kinds of convolution have in common.
template <typename Options>
Geometry readGeometry(const Layer &layer, Tensor input, const Options &options, int64_t rank) {
  layer.require(input.dim() == rank + 2, "the operand needs ", rank + 2,
                " axes (batch, channels and ", rank, " more), but has shape ", input);
  layer.requireWithin("out_channels", options.out_channels, 1);
  layer.requireWithin("groups", options.groups, 1);
  layer.require(input.size(1) % options.groups == 0 && options.out_channels % options.groups == 0,
                "'groups' is ", options.groups, ", but must divide both the ", input.size(1),
                " input channels and the ", options.out_channels, " output channels");
  return {perAxis(layer, "kernel_size", options.kernel_size, rank, 1),
          perAxis(layer, "stride", options.stride, rank, 1),
          perAxis(layer, "dilation", options.dilation, rank, 1)};
}

/// One contraction, whose loops are the row, the group, the filter, the windows, the channel and
/// the taps. A transposed convolution has its windows in the result rather than in the input.
Tensor contract(const Call &call, Tensor input, Tensor weight, const Geometry &geometry,
                int64_t filters, int64_t groups) {
  Shape extents;
  auto loop = [&](int64_t extent) {
    extents.push_back(extent);
    return call->getAffineDimExpr(extents.size() - 1);
  };
  llvm::SmallVector<mlir::AffineExpr> inputAt = {loop(input.size(0))}, resultAt = inputAt, weightAt;
  if (groups > 1) {
    mlir::AffineExpr group = loop(groups);
    for (auto *subscripts : {&inputAt, &weightAt, &resultAt})
      subscripts->push_back(group);
  }
  mlir::AffineExpr filter = loop(filters / groups);
  Shape inputSizes = ArrayRef(input.shape()).drop_front(2).vec();
  auto windows = llvm::map_to_vector(geometry.isTransposed ? inputSizes : geometry.sizes, loop);
  mlir::AffineExpr channel = loop(input.size(1) / groups);
  inputAt.push_back(channel);
  resultAt.push_back(filter);
  weightAt.append(
      {geometry.isTransposed ? channel : filter, geometry.isTransposed ? filter : channel});
  for (auto [axis, window] : llvm::enumerate(windows)) {
    mlir::AffineExpr tap = weightAt.emplace_back(loop(geometry.kernel[axis]));
    mlir::AffineExpr place =
        window * geometry.stride[axis] + tap * geometry.dilation[axis] - geometry.padding[axis];
    inputAt.push_back(geometry.isTransposed ? window : place);
    resultAt.push_back(geometry.isTransposed ? place : window);
  }

  auto grouped = [&](Shape shape, int64_t axis) {
    shape[axis] /= groups;
    if (groups > 1)
      shape.insert(shape.begin() + axis, groups);
    return shape;
  };
  auto mapOf = [&](ArrayRef<mlir::AffineExpr> subscripts) {
    return mlir::AffineMap::get(extents.size(), 0, subscripts, call->getContext());
  };
  Shape shape = join({input.size(0), filters}, geometry.sizes);
  call.requireValid(shape);
  Value lhs = call->reshape(call.value(input), grouped(input.shape(), 1));
  Value rhs = call->reshape(call.value(weight), grouped(weight.shape(), 0));
  Value result = call->contract(
      lhs, rhs, extents, {mapOf(inputAt), mapOf(weightAt), mapOf(resultAt)}, grouped(shape, 1));
  return call.wrap(call->reshape(result, shape));
}

/// Hands the runtime each row's mean outer product of the patches of `input`.
void addMoments(const Layer &layer, Tensor input, const Shape &kernel) {
  int64_t rank = std::ssize(kernel), batch = layer.trace.batch;
  layer.require(input.size(0) % batch == 0,
                "'whitening' needs an operand whose first axis follows ", "the batch of ", batch,
                ", not one of shape ", input);
  Value patches = layer.value(input);
  for (auto [axis, taps] : llvm::enumerate(kernel)) {
    auto spatial = static_cast<int64_t>(2 + axis);
    layer.require(taps <= input.size(spatial), "'whitening' finds no patch of ", kernel, " in ",
                  input);
    patches = layer->unfold(patches, {spatial, 0, 1, 1}, input.size(spatial) - taps + 1, taps);
  }
  // [row, images per row, channel, windows…, taps…] becomes [row, channel and taps, the rest].
  Shape split = join({batch, input.size(0) / batch}, tiny::shapeOf(patches).drop_front());
  Shape order = {0, 2};
  llvm::append_range(order, llvm::seq(3 + rank, 3 + 2 * rank));
  order.push_back(1);
  llvm::append_range(order, llvm::seq<int64_t>(3, 3 + rank));
  Tensor columns = reshape(permute(reshape(layer.wrap(patches), split), order),
                           {batch, input.size(1) * llvm::product_of(kernel), -1});
  layer.trace.addResult(tiny::ResultRole::Moments, layer.nameOf("weight"),
                        matmulTransposed(layer, columns, columns) / columns.size(-1));
}

template <typename Options>
Tensor convolve(const Layer &layer, Tensor input, const Options &options,
                const Geometry &geometry) {
  int64_t channels = input.size(1), filters = options.out_channels, groups = options.groups;
  Shape shape = join(geometry.isTransposed ? Shape{channels, filters / groups}
                                           : Shape{filters, channels / groups},
                     geometry.kernel);
  Uniform init = defaultInit(layer, shape);
  bool canWhiten = !geometry.isTransposed && groups == 1;
  Tensor weight = layer.weight(options.weight, shape, init, canWhiten);
  Tensor bias = layer.optional("bias", options.bias, {filters}, init);
  if (layer.whitens(options.weight) && !training())
    addMoments(layer, input, geometry.kernel);
  Tensor result = contract(layer, input, weight, geometry, filters, groups);
  return layer.result(bias.defined() ? result + appendAxes(bias, result.dim() - 2) : result);
}

Tensor conv(const Layer &layer, const Operand &x, const ConvOptions &options, int64_t rank) {
  Tensor input = layer.floats(x);
  Geometry geometry = readGeometry(layer, input, options, rank);
  bool keepsSize = options.padding.is_same;
  geometry.padding = keepsSize ? Shape(rank) : perAxis(layer, "padding", options.padding, rank, 0);
  Shape margins;
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t size = input.size(2 + axis), span = geometry.span(axis);
    int64_t padded = size + (keepsSize ? span - 1 : 2 * geometry.padding[axis]);
    layer.require(!keepsSize || geometry.stride[axis] == 1,
                  "'padding' can be 'same' only with a 'stride' of 1, not ", geometry.stride);
    layer.require(span <= padded, "the kernel spans ", span, " elements, but axis ", 2 + axis,
                  " of ", input, " has only ", padded, padded == size ? "" : " with its padding");
    geometry.padding[axis] = (padded - size) / 2;
    geometry.sizes.push_back((padded - span) / geometry.stride[axis] + 1);
    margins.insert(margins.begin(),
                   {geometry.padding[axis], padded - size - geometry.padding[axis]});
  }
  if (options.padding_mode != PadMode::Constant) {
    input = pad(input, margins, {.mode = options.padding_mode});
    geometry.padding = Shape(rank);
  }
  return convolve(layer, input, options, geometry);
}

Tensor convTranspose(const Layer &layer, const Operand &x, const ConvTransposeOptions &options,
                     int64_t rank) {
  Tensor input = layer.floats(x);
  Geometry geometry = readGeometry(layer, input, options, rank);
  geometry.isTransposed = true;
  geometry.padding = perAxis(layer, "padding", options.padding, rank, 0);
  Shape extra = perAxis(layer, "output_padding", options.output_padding, rank, 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    layer.require(extra[axis] < std::max(geometry.stride[axis], geometry.dilation[axis]),
                  "'output_padding' ", extra, " must be smaller than 'stride' ", geometry.stride,
                  " or 'dilation' ", geometry.dilation);
    int64_t full =
        (input.size(2 + axis) - 1) * geometry.stride[axis] + geometry.span(axis) + extra[axis];
    layer.require(2 * geometry.padding[axis] < full, "'padding' ", geometry.padding,
                  " leaves nothing of the ", full, " elements along axis ", 2 + axis);
    geometry.sizes.push_back(full - 2 * geometry.padding[axis]);
  }
  return convolve(layer, input, options, geometry);
}

} // namespace

Tensor conv1d(const Name &name, Operand x, const ConvOptions &options) {
  return conv(Layer("conv1d", name, x), x, options, 1);
}

Tensor conv2d(const Name &name, Operand x, const ConvOptions &options) {
  return conv(Layer("conv2d", name, x), x, options, 2);
}

Tensor conv3d(const Name &name, Operand x, const ConvOptions &options) {
  return conv(Layer("conv3d", name, x), x, options, 3);
}

Tensor conv_transpose1d(const Name &name, Operand x, const ConvTransposeOptions &options) {
  return convTranspose(Layer("conv_transpose1d", name, x), x, options, 1);
}

Tensor conv_transpose2d(const Name &name, Operand x, const ConvTransposeOptions &options) {
  return convTranspose(Layer("conv_transpose2d", name, x), x, options, 2);
}

Tensor conv_transpose3d(const Name &name, Operand x, const ConvTransposeOptions &options) {
  return convTranspose(Layer("conv_transpose3d", name, x), x, options, 3);
}

} // namespace tinyc
