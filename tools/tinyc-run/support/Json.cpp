#include "tools/tinyc-run/support/Json.h"

#include <array>
#include <charconv>

namespace tinyc::run {

std::string toText(const Json &value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json parseJson(std::string_view text) {
  // Copying a value recurses, so any depth could overflow the stack.
  auto isShallow = [](int depth, Json::parse_event_t, const Json &) { return depth < 32; };
  return Json::parse(text, isShallow, /*allow_exceptions=*/false);
}

double rounded(double measurement) {
  std::array<char, 32> digits{};
  char *end =
      std::to_chars(digits.begin(), digits.end(), measurement, std::chars_format::general, 5).ptr;
  std::from_chars(digits.begin(), end, measurement);
  return measurement;
}

} // namespace tinyc::run
