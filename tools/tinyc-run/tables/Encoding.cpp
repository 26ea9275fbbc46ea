#include "tools/tinyc-run/tables/Encoding.h"

#include "tools/tinyc-run/support/Error.h"

#include <iconv.h>

namespace tinyc::run {
namespace {

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

/// Null if the system does not know the encoding.
Converter openConverter(const std::string &encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  return {handle == reinterpret_cast<iconv_t>(-1) ? nullptr : handle, iconv_close};
}

Bytes convert(const std::string &origin, std::string_view text, const std::string &encoding) {
  Converter converter = openConverter(encoding);
  if (!converter)
    failSystem(origin, "convert from " + encoding);
  Buffer decoded;
  size_t unread = text.size(), room = 4 * unread;
  char *in = const_cast<char *>(text.data()), *out = decoded.extend(room);
  iconv(converter.get(), &in, &unread, &out, &room);
  if (unread > 0)
    fail(origin, ": byte ", text.size() - unread, ": the ", encoding,
         " text is truncated or damaged, or needs another --encoding");
  decoded.retract(room);
  return decoded.finish();
}

Bytes toUtf8(const std::string &origin, const Bytes &contents, const std::string &encoding) {
  std::string_view text = contents.view();
  if (text.starts_with(byteOrderMark))
    return contents.from(byteOrderMark.size());
  // Spreadsheets save "Unicode text" so. The mark of UTF-32 begins alike.
  if ((text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) &&
      !text.substr(2).starts_with({"\0\0", 2}))
    return convert(origin, text, "UTF-16");
  return encoding.empty() ? contents : convert(origin, text, encoding);
}

} // namespace

bool isKnownEncoding(const std::string &name) { return openConverter(name) != nullptr; }

Bytes decodeText(const std::string &origin, const Bytes &contents, const std::string &encoding) {
  Bytes text = toUtf8(origin, contents, encoding);
  if (size_t zero = text.view().find('\0'); zero != std::string_view::npos)
    fail(origin, ": byte ", zero,
         ": this is not UTF-8 text; save the table as CSV UTF-8, or give its --encoding");
  return text;
}

} // namespace tinyc::run
