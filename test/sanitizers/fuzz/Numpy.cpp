// .npy and .npz files.

#include "test/sanitizers/fuzz/Arrays.h"

void tinyc::test::tryInput(std::string_view contents) {
  isAccepted([file = asBytes(contents)] {
    if (isNpy(file))
      convertToEachType(readNpy("input", file));
    else if (isNpz(file))
      convertEach(readNpz("input", file));
  });
}
