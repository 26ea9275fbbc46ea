#include "tools/tinyc-run/tables/Number.h"

#include "tools/tinyc-run/support/Text.h"

#include <algorithm>

namespace tinyc::run {

template <typename T>
static std::optional<Number> parseAs(std::string_view text) {
  T value{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional<Number>(value) : std::nullopt;
}

static std::optional<Number> parsePlain(std::string_view text) {
  std::optional<Number> integer = parseAs<int64_t>(text);
  return integer ? integer : parseAs<double>(text);
}

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Moves the digits of a whole part such as `1,234,567` from `text` to `plain`.
static void takeGroupedDigits(std::string_view &text, char decimalMark, std::string &plain) {
  size_t leading = std::ranges::find_if_not(text, isDigit) - text.begin();
  plain += text.substr(0, leading);
  // Nobody groups the digits of a mantissa: 1.234e5 has a decimal point.
  bool mayGroup = leading >= 1 && leading <= 3 && text.front() != '0' &&
                  text.find_first_of("eE") == std::string_view::npos;
  text.remove_prefix(leading);
  if (!mayGroup)
    return;
  for (std::string_view mark :
       {decimalMark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
    auto startsGroup = [&] {
      if (!text.starts_with(mark))
        return false;
      std::string_view rest = text.substr(mark.size());
      return std::ranges::find_if_not(rest, isDigit) - rest.begin() == 3;
    };
    if (!startsGroup())
      continue;
    for (; startsGroup(); text.remove_prefix(mark.size() + 3))
      plain += text.substr(mark.size(), 3);
    return;
  }
}

std::optional<Number> parseNumber(std::string_view text, char decimalMark) {
  if (decimalMark == '.')
    if (std::optional<Number> number = parsePlain(text))
      return number;
  if (std::string word = lowerCase(text); word == "true" || word == "false")
    return int64_t{word == "true"};

  std::string plain;
  for (std::string_view sign : {"+", "-", "\u2212"}) {
    if (text.starts_with(sign)) {
      text.remove_prefix(sign.size());
      plain = sign == "+" ? "" : "-";
      break;
    }
  }
  takeGroupedDigits(text, decimalMark, plain);
  if (text.starts_with('-') || (decimalMark == ',' && text.find('.') != std::string_view::npos))
    return std::nullopt;
  plain += text;
  std::ranges::replace(plain, decimalMark, '.');
  return parsePlain(plain);
}

} // namespace tinyc::run
