// IDX files, plain or gzipped, and CIFAR-10 batches.

#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/data/Inflate.h"

void tinyc::test::tryInput(std::string_view contents) {
  isAccepted([&] {
    Bytes file = asBytes(contents);
    if (isGzip(file))
      file = inflateAll("input", file, Framing::Gzip);
    if (isIdx(file))
      return convertToEachType(readIdx("input", file));
    if (file.size() == 0)
      return;
    for (const Shape &row : {Shape{3, 32, 32}, Shape{32, 32, 3}, Shape{3072}}) {
      const CifarBatch batch = readCifar("input", file, row);
      convertToEachType(batch.images);
      convertToEachType(batch.labels);
    }
  });
}
