#include "runtime/support/Relayout.h"

#include "runtime/support/Bf16.h"
#include "runtime/support/Element.h"

#include <string.h>
#include <type_traits>

namespace tinyc::runtime {
namespace {

/// Copies between two layouts of one tensor. Exactly one of them is dense.
template <typename From, typename To, To convert(From)>
struct Relayout {
  const int64_t *shape, *strides;
  int64_t rank;
  bool toDense;

  static void copyOne(char *to, const char *from) {
    From element;
    memcpy(&element, from, sizeof element);
    const To converted = convert(element);
    memcpy(to, &converted, sizeof converted);
  }

  /// Copies the axes from `axis` on, which have `count` elements.
  void copy(char *to, const char *from, int64_t axis, int64_t count) const {
    if (axis == rank)
      return copyOne(to, from);
    const int64_t dense = count / shape[axis], strided = strides[axis];
    if (std::is_same_v<From, To> && axis + 1 == rank && dense == strided) {
      memcpy(to, from, count * sizeof(To));
      return;
    }
    const int64_t toStep = (toDense ? dense : strided) * sizeof(To),
                  fromStep = (toDense ? strided : dense) * sizeof(From);
    for (int64_t i = shape[axis]; i > 0; --i, to += toStep, from += fromStep) {
      if (axis + 1 == rank)
        copyOne(to, from);
      else
        copy(to, from, axis + 1, dense);
    }
  }
};

template <typename Element>
Element same(Element element) {
  return element;
}

} // namespace

int64_t storedElementBytes(const tinyc_tensor &tensor, Layout layout) {
  return layout.isBf16 ? sizeof(uint16_t) : elementBytes(tensor.dtype);
}

void relayout(const tinyc_tensor &tensor, Layout layout, bool toDense, void *to, const void *from) {
  const auto copy = [&]<typename From, typename To = From, To convert(From) = same<From>>() {
    Relayout<From, To, convert>{tensor.shape, layout.strides, tensor.rank, toDense}.copy(
        static_cast<char *>(to), static_cast<const char *>(from), 0,
        tensor.bytes / elementBytes(tensor.dtype));
  };
  switch (storedElementBytes(tensor, layout)) {
  case 8:
    return copy.operator()<uint64_t>();
  case 4:
    return copy.operator()<uint32_t>();
  case 2:
    return toDense ? copy.operator()<uint16_t, float, fromBf16>()
                   : copy.operator()<float, uint16_t, toBf16>();
  default:
    return copy.operator()<uint8_t>();
  }
}

} // namespace tinyc::runtime
