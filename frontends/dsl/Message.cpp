#include "frontends/dsl/Message.h"

#include "llvm/Support/InterleavedRange.h"

#include <cmath>

namespace tinyc::dsl {

std::string toString(const Shape &shape) { return llvm::interleaved_array(shape); }

std::string toString(DType dtype) {
  static constexpr std::array names = {"bool", "u8", "i32", "i64", "f32"};
  return names[static_cast<size_t>(dtype)];
}

std::string describe(const Place &place) {
  return place.file.empty() ? "" : compose(place.file, ':', place.line, ':', place.column, ": ");
}

void requireNonNegative(const Place &place, llvm::StringRef attribute, double number) {
  requireAt(place, number >= 0 && std::isfinite(number), "'", attribute,
            "' must be a finite number of at least 0, not ", number);
}

} // namespace tinyc::dsl
