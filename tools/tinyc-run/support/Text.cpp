#include "tools/tinyc-run/support/Text.h"

#include "tools/tinyc-run/support/Json.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

static std::string formatFloat(double value, std::chars_format format, int precision) {
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, format, precision).ptr};
}

std::string_view firstBytes(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xc0) == 0x80)
    --bytes;
  return text.substr(0, bytes);
}

std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result;
  for (char c : text) {
    auto code = static_cast<unsigned char>(c);
    if (code < 0x20 || code == 0x7f)
      result += {'\\', 'x', hex[code / 16], hex[code % 16]};
    else
      result += c;
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr size_t longest = 80;
  return concat("'", printable(asUtf8(firstBytes(text, longest))),
                text.size() > longest ? "...'" : "'");
}

std::string quoteAll(std::span<const std::string> names, size_t most) {
  std::string text = join(names.first(std::min(names.size(), most)), ", ", quote);
  if (names.size() > most)
    text += concat(" and ", names.size() - most, " more");
  return names.empty() ? "none" : text;
}

std::string counted(int64_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

bool isAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string lowerCase(std::string_view text) {
  std::string result(text);
  for (char &c : result)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return result;
}

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (std::string_view blank : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(blank))
        text.remove_prefix(blank.size());
      if (text.ends_with(blank))
        text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1)
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

std::string formatTable(const std::vector<std::vector<std::string>> &rows,
                        std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto &row : rows)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i]).size());

  std::string table;
  for (const auto &row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = printable(row[i]), padding(widths[i] - cell.size(), ' ');
      line += concat("  ", alignment[i] == '<' ? cell + padding : padding + cell);
    }
    table += concat(line.substr(0, line.find_last_not_of(' ') + 1), "\n");
  }
  return table;
}

std::string formatFixed(double value, int decimals) {
  return formatFloat(value, std::chars_format::fixed, decimals);
}

std::string formatBrief(double value) {
  bool readsBetterWhole = std::abs(value) >= 1e3 && std::abs(value) < 1e8;
  return readsBetterWhole ? formatFixed(value, 0)
                          : formatFloat(value, std::chars_format::general, 4);
}

std::string formatShape(std::span<const int64_t> shape) {
  return concat("[", join(shape, ", "), "]");
}

std::string formatBytes(int64_t bytes) {
  if (bytes < 1024)
    return concat(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  for (std::string_view unit : {" KiB", " MiB"}) {
    if (amount < 1024)
      return concat(formatFixed(amount, 1), unit);
    amount /= 1024;
  }
  return concat(formatFixed(amount, 1), " GiB");
}

std::string formatDuration(double seconds) {
  if (seconds < 60)
    return concat(formatFixed(seconds, 1), " s");
  int64_t whole = std::llround(seconds);
  if (whole < 3600)
    return concat(whole / 60, " min ", whole % 60, " s");
  return concat(whole / 3600, " h ", whole / 60 % 60, " min");
}

} // namespace tinyc::run
