// Files that are little more than a run of equal records: IDX, CIFAR-10 batches and text.

#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"

#include <endian.h>

namespace tinyc::run {

static std::optional<Scalar> idxType(char code) {
  switch (code) {
  case 0x08:
    return Scalar::U8;
  case 0x09:
    return Scalar::I8;
  case 0x0b:
    return Scalar::I16;
  case 0x0c:
    return Scalar::I32;
  case 0x0d:
    return Scalar::F32;
  case 0x0e:
    return Scalar::F64;
  default:
    return std::nullopt;
  }
}

bool isIdx(const Bytes &contents) {
  std::string_view magic = contents.view();
  return magic.size() >= 4 && magic[0] == 0 && magic[1] == 0 && idxType(magic[2]) && magic[3] > 0;
}

Array readIdx(const std::string &origin, const Bytes &contents) {
  size_t rank = static_cast<unsigned char>(contents.view()[3]), headerSize = 4 + 4 * rank;
  std::optional<Scalar> type = idxType(contents.view()[2]);
  if (!type || contents.size() < headerSize)
    fail(origin, ": byte ", contents.size(), ": the IDX header is truncated");

  Shape shape;
  for (size_t offset = 4; offset < headerSize; offset += 4)
    shape.push_back(be32toh(loadUnaligned<uint32_t>(contents.data() + offset)));
  Array array = Array::dense(origin, *type, shape, contents.from(headerSize));
  array.bigEndian = true;
  return array;
}

CifarBatch readCifar(const std::string &origin, const Bytes &contents, const Shape &rowShape) {
  constexpr int64_t side = CifarBatch::side, plane = side * side, record = CifarBatch::recordBytes,
                    classes = 10;
  auto size = static_cast<int64_t>(contents.size());
  int64_t rows = size / record;
  if (!isWholeCifarBatch(contents))
    fail(origin, ": row ", rows, ": the file is truncated or is no CIFAR-10 batch: its ", size,
         " bytes are not a multiple of ", record);
  for (int64_t row = 0; row < rows; ++row)
    if (int label = loadUnaligned<uint8_t>(contents.data() + row * record); label >= classes)
      fail(origin, ": row ", row, ": the file is no CIFAR-10 batch: it has the label ", label);

  Array images{origin, Scalar::U8,      {rows, 3, side, side}, {record, plane, side, 1},
               false,  contents.from(1)};
  if (Shape wanted = withoutUnitAxes(rowShape); wanted.size() == 1) {
    images.shape = {rows, 3 * plane};
    images.strides = {record, 1};
  } else if (wanted == Shape{side, side, 3}) {
    images.shape = {rows, side, side, 3};
    images.strides = {record, side, 1, plane};
  }
  return {images, {origin, Scalar::U8, {rows}, {record}, false, contents}};
}

Array readText(const std::string &origin, const Bytes &contents, int64_t rowLength) {
  auto size = static_cast<int64_t>(contents.size());
  int64_t rows = size / rowLength;
  if (rows == 0)
    fail(origin, ": the text has ", counted(size, "byte"), ", and one row takes ", rowLength);
  return Array::dense(origin, Scalar::U8, {rows, rowLength}, contents.slice(0, rows * rowLength));
}

} // namespace tinyc::run
