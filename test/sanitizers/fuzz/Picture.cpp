// Pictures in every format, as an input and as a mask.

#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/images/Appearance.h"
#include "tools/tinyc-run/images/Mask.h"

void tinyc::test::tryInput(std::string_view contents) {
  isAccepted([file = asBytes(contents)] {
    Image image = decodeImage("input", file);
    verify(extentOf(appearanceOf(image)) == extentOf(image.raster));
    Mask("input", std::move(image)).isBlackAndWhite();
  });
}
