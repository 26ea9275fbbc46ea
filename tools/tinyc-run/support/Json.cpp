#include "tools/tinyc-run/support/Json.h"

#include "tools/tinyc-run/support/Text.h"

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

void checkJson(bool isValid) {
  if (!isValid)
    throw Json::other_error::create(501, "a value is out of range", nullptr);
}

std::string asUtf8(std::string_view text) {
  return isAscii(text) ? std::string(text) : parseJson(toText(text)).get<std::string>();
}

Json namesToJson(const std::vector<std::string> &names) {
  Json list = Json::array();
  for (const std::string &name : names)
    list.push_back(isUtf8(name) ? Json(name)
                                : Json(std::vector<uint8_t>(name.begin(), name.end())));
  return list;
}

std::vector<std::string> namesFrom(const Json &list) {
  std::vector<std::string> names;
  for (const Json &name : list) {
    if (name.is_string()) {
      names.push_back(name);
      continue;
    }
    auto bytes = name.get<std::vector<uint8_t>>();
    names.emplace_back(bytes.begin(), bytes.end());
  }
  return names;
}

double rounded(double measurement) {
  std::array<char, 32> digits{};
  char *end =
      std::to_chars(digits.begin(), digits.end(), measurement, std::chars_format::general, 5).ptr;
  std::from_chars(digits.begin(), end, measurement);
  return measurement;
}

} // namespace tinyc::run
