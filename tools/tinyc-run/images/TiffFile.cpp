#include "tools/tinyc-run/images/TiffFile.h"

#include <array>

// These stand in for two of libtiff's rarest codecs, so that the linker leaves their libraries out
// of every program that tinyc emits: JBIG's is under the GPL, and LERC's is half a megabyte.
extern "C" {
int TIFFInitJBIG(TIFF *tiff, int) { // NOLINT(readability-identifier-naming)
  TIFFErrorExtR(tiff, nullptr, "JBIG compression is not supported");
  return 0;
}

int TIFFInitLERC(TIFF *tiff, int) { // NOLINT(readability-identifier-naming)
  TIFFErrorExtR(tiff, nullptr, "LERC compression is not supported");
  return 0;
}
}

namespace tinyc::run {
namespace {

Cursor &cursorOf(thandle_t handle) { return *static_cast<Cursor *>(handle); }

tmsize_t readBytes(thandle_t handle, void *destination, tmsize_t size) {
  return cursorOf(handle).read(destination, size);
}

tmsize_t writeNothing(thandle_t, void *, tmsize_t) { return 0; }

toff_t seekTo(thandle_t handle, toff_t distance, int whence) {
  return cursorOf(handle).seek(distance, whence) ? cursorOf(handle).position() : -1;
}

int closeNothing(thandle_t) { return 0; }

toff_t measure(thandle_t handle) { return cursorOf(handle).whole().size(); }

int keepError(TIFF *, void *complaint, const char *, const char *format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  *static_cast<std::string *>(complaint) = text.data();
  return 1;
}

/// Warnings are about tags that are unknown or out of order.
int ignoreWarning(TIFF *, void *, const char *, const char *, va_list) { return 1; }

} // namespace

TiffFile::TiffFile(std::string_view contents, const char *mode) : cursor(contents) {
  constexpr tmsize_t largestAllocation = tmsize_t{1} << 30;
  std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                           TIFFOpenOptionsFree);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), largestAllocation);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keepError, &complaint);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignoreWarning, nullptr);
  tiff.reset(TIFFClientOpenExt("TIFF", mode, &cursor, readBytes, writeNothing, seekTo, closeNothing,
                               measure, nullptr, nullptr, options.get()));
}

} // namespace tinyc::run
