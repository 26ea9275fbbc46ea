#pragma once

#include "tools/tinyc-run/support/Bytes.h"

namespace tinyc::run {

bool isKnownEncoding(const std::string &name);

/// Converts to UTF-8 from what a byte-order mark says, or else from `encoding` if there is one.
Bytes decodeText(const std::string &origin, const Bytes &contents, const std::string &encoding);

/// Follows a name or a word in a message.
constexpr std::string_view notUtf8 = " is not UTF-8; save the table as CSV UTF-8, or name its "
                                     "encoding, as in --encoding windows-1252";

} // namespace tinyc::run
