// A ResNet under a feature pyramid, with torchvision's names.

#pragma once

#include "Settings.h"

namespace mlperf {

struct Backbone {
  /// Takes [batch, height, width, 3] bytes. Gives the maps of stride 2^`first` to 32.
  std::vector<Tensor> pyramid(Tensor image, int64_t first) const;
  /// As in the reference, the stem and the first stage keep their pretrained weights.
  static std::vector<std::string> frozen() {
    return {"backbone.body.conv1.*", "backbone.body.layer1.*"};
  }

  /// With 32 groups, ResNet-50 becomes ResNeXt-50 32×4d.
  int64_t groups = 1;
  int64_t depth = count("resnet", 50, 18), channels = count("channels", 256, 64);
};

/// A convolution that keeps the size, and starts without a bias.
Tensor convolve(const Name &name, Tensor x, int64_t channels, int64_t kernel, const Init &init,
                int64_t stride = 1, double bias = 0);
/// The pyramid's own, which start uniform with the variance 1 / fan-in.
Tensor convolveInPyramid(const Name &name, Tensor x, int64_t channels, int64_t kernel,
                         int64_t stride = 1);

} // namespace mlperf
