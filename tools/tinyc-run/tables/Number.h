#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace tinyc::run {

/// An integer stays one, since a double cannot hold them all.
using Number = std::variant<int64_t, double>;

/// Reads `12`, `-1.5e3`, `true` or `nan`, and digits grouped in threes as in `1,234.5`.
/// `decimalMark` is '.' or ','.
std::optional<Number> parseNumber(std::string_view text, char decimalMark);

/// Under either decimal mark.
inline bool isNumber(std::string_view text) {
  return parseNumber(text, '.') || parseNumber(text, ',');
}

} // namespace tinyc::run
