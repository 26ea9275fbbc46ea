#pragma once

#include "tools/tinyc-run/support/Bytes.h"

namespace tinyc::run {

bool isGzip(const Bytes &contents);

enum class Framing : uint8_t { Gzip, Raw };

/// Decompresses deflate data. `origin` names it in messages.
Bytes inflateAll(const std::string &origin, const Bytes &compressed, Framing framing);

} // namespace tinyc::run
