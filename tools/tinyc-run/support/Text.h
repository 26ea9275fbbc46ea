#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tinyc::run {

constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";

/// Joins strings and numbers. A float gets the fewest digits that give it back.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      std::array<char, 32> digits{};
      text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), part).ptr);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// The items, or what `show` makes of each, with `separator` between them.
template <typename Range, typename Show = std::identity>
std::string join(const Range &items, std::string_view separator, Show show = {}) {
  std::string text;
  for (std::string_view before; const auto &item : items)
    text += concat(std::exchange(before, separator), std::invoke(show, item));
  return text;
}

/// At most `bytes` of its start, without cutting a UTF-8 character in two.
std::string_view firstBytes(std::string_view text, size_t bytes);
/// Replaces control characters by escapes, so that a user's text cannot drive the terminal.
std::string printable(std::string_view text);
/// In quotes, and cut short if it is long.
std::string quote(std::string_view text);
/// `'a', 'b', 'c'`, or the first few of a long list.
std::string quoteAll(std::span<const std::string> names, size_t most = 12);
/// `1 row`, `2 rows`.
std::string counted(int64_t count, std::string_view noun);

bool isAscii(std::string_view text);
std::string lowerCase(std::string_view text);
/// Without the blanks, no-break spaces included, at either end.
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Lines up rows of cells. `alignment` has a `<` or a `>` for each column.
std::string formatTable(const std::vector<std::vector<std::string>> &rows,
                        std::string_view alignment);

std::string formatFixed(double value, int decimals);
/// To four significant digits, or whole: `0.1235`, `46556`, `1.5e+09`.
std::string formatBrief(double value);
std::string formatShape(std::span<const int64_t> shape);
std::string formatBytes(int64_t bytes);
std::string formatDuration(double seconds);

} // namespace tinyc::run
