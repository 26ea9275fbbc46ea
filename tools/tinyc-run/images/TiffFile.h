#pragma once

#include "tools/tinyc-run/support/Cursor.h"

#include <memory>
#include <string>
#include <tiffio.h>

namespace tinyc::run {

/// Bytes in memory, opened by libtiff.
class TiffFile {
public:
  /// `mode` is that of `TIFFOpen`.
  TiffFile(std::string_view contents, const char *mode);
  TiffFile(const TiffFile &) = delete;
  TiffFile &operator=(const TiffFile &) = delete;

  /// Null, if the file could not be opened.
  TIFF *get() const { return tiff.get(); }
  /// libtiff's latest complaint.
  const std::string &problem() const { return complaint; }

  /// A tag's value, or else its default, or else `absent`.
  template <typename T>
  T field(uint32_t tag, T absent = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &absent);
    return absent;
  }

private:
  Cursor cursor;
  std::string complaint = "the file is truncated or damaged";
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff{nullptr, TIFFClose};
};

} // namespace tinyc::run
