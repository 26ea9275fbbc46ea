// A block of EXIF data is a TIFF file without pixels.

#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/images/TiffFile.h"

namespace tinyc::run {

Orientation readExifOrientation(std::string_view exif) {
  if (exif.starts_with(exifPrefix))
    exif.remove_prefix(exifPrefix.size());
  const TiffFile file(exif, "rh"); // Only the header.
  if (!file.get())
    return upright;
  auto directory = loadUnaligned<uint32_t>(exif.data() + 4);
  if (TIFFIsByteSwapped(file.get()))
    TIFFSwabLong(&directory);
  // libtiff cleans up the current directory before it reads one, so there has to be one.
  TIFFCreateEXIFDirectory(file.get());
  if (!TIFFReadEXIFDirectory(file.get(), directory))
    return upright;

  // Outside a picture's own directory, libtiff gives this tag as a list of the stored type.
  const TIFFField *field = TIFFFindField(file.get(), TIFFTAG_ORIENTATION, TIFF_ANY);
  uint32_t count = 0;
  const char *values = nullptr;
  if (!field || (TIFFFieldDataType(field) != TIFF_SHORT && TIFFFieldDataType(field) != TIFF_LONG) ||
      !TIFFGetField(file.get(), TIFFTAG_ORIENTATION, &count, &values) || count == 0)
    return upright;
  return loadUnaligned<Orientation>(values);
}

} // namespace tinyc::run
