#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <set>
#include <utility>

namespace tinyc::run {
namespace {

/// The header: a Python dictionary with just three keys, in any order.
class Header {
public:
  Header(const std::string &origin, std::string_view text)
      : origin(origin), text(text), rest(text) {
    expect("{");
    std::set<std::string_view> keys;
    while (!accept("}")) {
      std::string_view key = readString();
      expect(":");
      if (!keys.insert(key).second)
        failDamaged();
      readValue(key);
      endItem("}");
    }
    skipSpace();
    if (keys.size() != 3 || !rest.empty())
      failDamaged();
  }

  Scalar type = Scalar::F32;
  bool bigEndian = false;
  Array::Order order = Array::Order::RowMajor;
  Shape shape;

private:
  [[noreturn]] void failDamaged() const {
    fail(origin, ": the .npy header is damaged: ", quote(trim(text)));
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      failDamaged();
  }

  /// The last item's comma is optional.
  void endItem(std::string_view closingBracket) {
    if (!accept(",") && !rest.starts_with(closingBracket))
      failDamaged();
  }

  std::string_view readString() {
    size_t end = accept("'") ? rest.find('\'') : accept("\"") ? rest.find('"') : rest.npos;
    if (end == rest.npos)
      failDamaged();
    return std::exchange(rest, rest.substr(end + 1)).substr(0, end);
  }

  void readValue(std::string_view key) {
    if (key == "descr")
      readType();
    else if (key == "shape")
      readShape();
    else if (key != "fortran_order")
      failDamaged();
    else if (accept("True"))
      order = Array::Order::ColumnMajor;
    else
      expect("False");
  }

  /// Such as `<f4`. The byte order may be left out.
  void readType() {
    if (accept("[") || accept("("))
      fail(origin, ": holds records with named fields; save each field as an array of its own");
    std::string_view descriptor = readString(), code = descriptor;
    bigEndian = code.starts_with('>');
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    std::optional<Scalar> found;
    if (code == "b1" || code == "?")
      found = Scalar::Bool;
    else if (code.size() == 2)
      found = parseScalar(concat(code.substr(0, 1), 8 * (code[1] - '0')));
    if (!found)
      fail(origin, ": the dtype ", quote(descriptor),
           " is none of b1, i1 to i8, u1 to u8 and f2 to f8; convert the array with astype()");
    type = *found;
  }

  void readShape() {
    expect("(");
    while (!accept(")")) {
      auto [end, error] = std::from_chars(rest.begin(), rest.end(), shape.emplace_back());
      if (error != std::errc())
        failDamaged();
      rest = {end, rest.end()};
      accept("L"); // Python 2 wrote one after each size.
      endItem(")");
    }
  }

  const std::string &origin;
  std::string_view text, rest;
};

} // namespace

bool isNpy(const Bytes &contents) { return contents.view().starts_with("\x93NUMPY"); }

Array readNpy(const std::string &origin, const Bytes &contents) {
  constexpr size_t versionAt = 6, lengthAt = 8;
  auto need = [&](size_t offset, size_t size) {
    if (!contents.holds(offset, size))
      fail(origin, ": byte ", contents.size(), ": the .npy header is truncated");
  };
  need(lengthAt, sizeof(uint32_t));
  auto [version, minor] = loadUnaligned<std::array<uint8_t, 2>>(contents.data() + versionAt);
  if (version < 1 || version > 3 || minor != 0)
    fail(origin, ": version ", version, ".", minor, " of the .npy format is not supported");
  size_t start = lengthAt + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  size_t length = version == 1 ? loadUnaligned<uint16_t>(contents.data() + lengthAt)
                               : loadUnaligned<uint32_t>(contents.data() + lengthAt);
  need(start, length);

  Header header(origin, contents.view().substr(start, length));
  Array array =
      Array::dense(origin, header.type, header.shape, contents.from(start + length), header.order);
  array.bigEndian = header.bigEndian;
  return array;
}

} // namespace tinyc::run
