#include "runtime/support/Relayout.h"

#include "runtime/support/Element.h"

#include <string.h>

namespace tinyc::runtime {
namespace {

/// Copies between two layouts of one tensor. Exactly one of them is dense.
template <size_t elementSize>
struct Relayout {
  const int64_t *shape, *strides;
  int64_t rank;
  bool toDense;

  /// Copies the axes from `axis` on, whose dense form takes `denseBytes`.
  void copy(char *to, const char *from, int64_t axis, int64_t denseBytes) const {
    if (axis == rank) {
      memcpy(to, from, elementSize);
      return;
    }
    const int64_t dense = denseBytes / shape[axis], strided = strides[axis] * elementSize;
    if (axis + 1 == rank && dense == strided) {
      memcpy(to, from, denseBytes);
      return;
    }
    const int64_t toStep = toDense ? dense : strided, fromStep = toDense ? strided : dense;
    for (int64_t i = shape[axis]; i > 0; --i, to += toStep, from += fromStep) {
      if (axis + 1 == rank)
        memcpy(to, from, elementSize);
      else
        copy(to, from, axis + 1, dense);
    }
  }
};

} // namespace

void relayout(const tinyc_tensor &tensor, const int64_t *strides, bool toDense, void *to,
              const void *from) {
  const auto copy = [&]<size_t elementSize>() {
    Relayout<elementSize>{tensor.shape, strides, tensor.rank, toDense}.copy(
        static_cast<char *>(to), static_cast<const char *>(from), 0, tensor.bytes);
  };
  switch (elementBytes(tensor.dtype)) {
  case 8:
    return copy.operator()<8>();
  case 4:
    return copy.operator()<4>();
  default:
    return copy.operator()<1>();
  }
}

} // namespace tinyc::runtime
