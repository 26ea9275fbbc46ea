#include "tools/tinyc-run/data/Inflate.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

#define ZLIB_CONST
#include <zlib.h>

namespace tinyc::run {

bool isGzip(const Bytes &contents) { return contents.view().starts_with("\x1f\x8b\x08"); }

Bytes inflateAll(const std::string &origin, const Bytes &compressed, Framing framing) {
  z_stream stream{};
  if (inflateInit2(&stream, framing == Framing::Gzip ? 16 + MAX_WBITS : -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  std::unique_ptr<z_stream, decltype(&inflateEnd)> guard(&stream, inflateEnd);

  constexpr size_t chunk = size_t{1} << 20;
  Buffer plain;
  size_t consumed = 0;
  while (true) {
    size_t offered = std::min(compressed.size() - consumed, chunk);
    stream.next_in = reinterpret_cast<const Bytef *>(compressed.data() + consumed);
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef *>(plain.extend(chunk));
    stream.avail_out = chunk;
    int status = inflate(&stream, Z_NO_FLUSH);
    plain.retract(stream.avail_out);
    consumed += offered - stream.avail_in;

    if (status == Z_STREAM_END) {
      // Gzip files may be joined end to end, or padded with zeros.
      if (compressed.view().find_first_not_of('\0', consumed) == std::string_view::npos)
        return plain.finish();
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      fail(origin, ": byte ", consumed, ": the compressed data is truncated");
    } else if (status != Z_OK) {
      fail(origin, ": byte ", consumed,
           ": the compressed data is damaged: ", stream.msg ? stream.msg : zError(status));
    }
  }
}

} // namespace tinyc::run
