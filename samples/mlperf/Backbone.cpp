#include "Backbone.h"

#include <cmath>

namespace mlperf {
namespace {

/// A convolution and a frozen batch norm.
Tensor unit(const std::string &conv, const std::string &norm, Tensor x, ConvOptions options,
            double gain = 1) {
  options.padding = options.kernel_size.values[0] / 2;
  options.weight = ParameterOptions{.init = HeNormal{}};
  options.bias = false;
  return batch_norm(norm, conv2d(conv, x, options),
                    {.weight = ParameterOptions{.init = gain, .trainable = false},
                     .bias = ParameterOptions{.trainable = false},
                     .freeze_running_stats = true});
}

Tensor block(const Backbone &backbone, const Name &name, Tensor x, int64_t planes, int64_t stride) {
  // Frozen norms tame nothing, so without pretrained weights the branches must start small.
  constexpr double lastGain = 0.25;
  Scope scope(name);
  Tensor y;
  if (backbone.depth == 18) {
    y = relu(unit("conv1", "bn1", x, {.out_channels = planes, .kernel_size = 3, .stride = stride}));
    y = unit("conv2", "bn2", y, {.out_channels = planes, .kernel_size = 3}, lastGain);
  } else {
    const int64_t inner = backbone.groups > 1 ? planes / 16 * backbone.groups : planes;
    y = relu(unit("conv1", "bn1", x, {.out_channels = inner, .kernel_size = 1}));
    y = relu(unit(
        "conv2", "bn2", y,
        {.out_channels = inner, .kernel_size = 3, .stride = stride, .groups = backbone.groups}));
    y = unit("conv3", "bn3", y, {.out_channels = 4 * planes, .kernel_size = 1}, lastGain);
  }
  if (y.shape() != x.shape())
    x = unit("downsample.0", "downsample.1", x,
             {.out_channels = y.size(1), .kernel_size = 1, .stride = stride});
  return relu(x + y);
}

/// The results of the four stages.
std::vector<Tensor> resnet(const Backbone &backbone, Tensor image) {
  if (backbone.depth != 18 && backbone.depth != 50)
    throw std::invalid_argument("resnet must be 18 or 50");
  Scope scope("body");
  Tensor x =
      (image / 255 - constant({0.485, 0.456, 0.406}, {3})) / constant({0.229, 0.224, 0.225}, {3});
  x = unit("conv1", "bn1", permute(x, {0, 3, 1, 2}),
           {.out_channels = 64, .kernel_size = 7, .stride = 2});
  x = max_pool2d(relu(x), 3, 2, 1);
  std::vector<Tensor> stages;
  for (const int64_t blocks : backbone.depth == 18 ? Shape{2, 2, 2, 2} : Shape{3, 4, 6, 3}) {
    const size_t stage = stages.size();
    for (int64_t i = 0; i < blocks; ++i)
      x = block(backbone, "layer" + std::to_string(stage + 1) + "." + std::to_string(i), x,
                int64_t{64} << stage, stage > 0 && i == 0 ? 2 : 1);
    stages.push_back(x);
  }
  return stages;
}

} // namespace

Tensor convolve(const Name &name, Tensor x, int64_t channels, int64_t kernel, const Init &init,
                int64_t stride, double bias) {
  return conv2d(name, x,
                {.out_channels = channels,
                 .kernel_size = kernel,
                 .stride = stride,
                 .padding = kernel / 2,
                 .weight = ParameterOptions{.init = init},
                 .bias = ParameterOptions{.init = bias}});
}

Tensor convolveInPyramid(const Name &name, Tensor x, int64_t channels, int64_t kernel,
                         int64_t stride) {
  const double bound = std::sqrt(3 / static_cast<double>(x.size(1) * kernel * kernel));
  return convolve(name, x, channels, kernel, Uniform{-bound, bound}, stride);
}

std::vector<Tensor> Backbone::pyramid(Tensor image, int64_t first) const {
  Scope scope("backbone");
  std::vector<Tensor> maps = resnet(*this, image);
  maps.erase(maps.begin(), maps.begin() + first - 2);
  Tensor above;
  for (size_t level = maps.size(); level-- > 0;) {
    const std::string suffix = "_blocks." + std::to_string(level) + ".0";
    Tensor x = convolveInPyramid("fpn.inner" + suffix, maps[level], channels, 1);
    above = above.defined() ? x + interpolate(above, {.size = {x.size(2), x.size(3)}}) : x;
    maps[level] = convolveInPyramid("fpn.layer" + suffix, above, channels, 3);
  }
  return maps;
}

} // namespace mlperf
