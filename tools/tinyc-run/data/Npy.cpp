#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {
namespace {

/// The header's text, a Python dictionary.
struct Header {
  const std::string &origin;
  std::string_view text;

  [[noreturn]] void failDamaged() const {
    fail(origin, ": the .npy header is damaged: ", quote(trim(text)));
  }

  /// The text from the value of `key` on.
  std::string_view valueOf(std::string_view key) const {
    size_t colon = text.find(':', text.find(key));
    if (colon == std::string_view::npos)
      failDamaged();
    return trim(text.substr(colon + 1));
  }

  /// Such as `<f4`.
  std::string_view descriptor() const {
    std::string_view value = valueOf("descr");
    if (value.starts_with('['))
      fail(origin, ": holds records with named fields; save each field as an array of its own");
    size_t end = value.find_first_of("'\"", 1);
    if (end == std::string_view::npos || end < 3)
      failDamaged();
    return value.substr(1, end - 1);
  }

  Scalar type() const {
    std::string_view code = descriptor().substr(1);
    if (code == "b1")
      return Scalar::Bool;
    for (int size : {1, 2, 4, 8})
      if (code.substr(1) == concat(size))
        if (auto type = parseScalar(concat(code.substr(0, 1), 8 * size)))
          return *type;
    fail(origin, ": the dtype ", quote(descriptor()),
         " is not a bool, integer or float type; convert the array with astype()");
  }

  Array::Order order() const {
    std::string_view value = valueOf("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False"))
      failDamaged();
    return value.starts_with("True") ? Array::Order::ColumnMajor : Array::Order::RowMajor;
  }

  Shape shape() const {
    std::string_view value = valueOf("shape");
    if (!value.starts_with('('))
      failDamaged();
    Shape sizes;
    while (true) {
      // Python 2 wrote an L after each size.
      value.remove_prefix(std::min(value.find_first_not_of("(, L"), value.size()));
      if (value.starts_with(')'))
        return sizes;
      auto [end, error] = std::from_chars(value.begin(), value.end(), sizes.emplace_back());
      if (error != std::errc())
        failDamaged();
      value = {end, value.end()};
    }
  }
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
  int version = loadUnaligned<uint8_t>(contents.data() + versionAt);
  if (version < 1 || version > 3)
    fail(origin, ": version ", version, " of the .npy format is not supported");
  size_t start = lengthAt + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  size_t length = version == 1 ? loadUnaligned<uint16_t>(contents.data() + lengthAt)
                               : loadUnaligned<uint32_t>(contents.data() + lengthAt);
  need(start, length);

  Header header{origin, contents.view().substr(start, length)};
  Scalar type = header.type();
  Array array =
      Array::dense(origin, type, header.shape(), contents.from(start + length), header.order());
  array.bigEndian = header.descriptor().starts_with('>');
  return array;
}

} // namespace tinyc::run
