#pragma once

namespace tinyc::dsl {

/// Keys's cubic convolution kernel, within one sample of the point and from one to two samples
/// away. `Distance` is a number or a tensor.
template <typename Distance>
Distance cubicNear(Distance d, double a = -0.75) {
  return ((a + 2) * d - (a + 3)) * d * d + 1;
}

template <typename Distance>
Distance cubicFar(Distance d, double a = -0.75) {
  return a * (((d - 5) * d + 8) * d - 4);
}

} // namespace tinyc::dsl
