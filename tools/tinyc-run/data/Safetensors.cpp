#include "tools/tinyc-run/data/Safetensors.h"

#include "runtime/safetensors/Header.h"
#include "runtime/safetensors/Writer.h"
#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {
namespace {

using runtime::headerStart;

std::string dtypeOf(Scalar type) {
  std::string name(nameOf(type));
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  return name;
}

Array readTensor(const std::string &origin, const std::string &dtype, const Shape &shape,
                 const Bytes &data) {
  std::optional<Scalar> type = parseScalar(lowerCase(dtype));
  if (!type || dtypeOf(*type) != dtype)
    fail(origin, ": the dtype ", quote(dtype), " is not supported");
  return Array::dense(origin, *type, shape, data);
}

[[noreturn]] void failTruncated(const std::string &origin, const runtime::TensorHeader &header,
                                int64_t storedBytes) {
  const runtime::StoredTensor &cut =
      *std::ranges::find_if(header.tensors(), [&](const auto &tensor) {
        return tensor.begin <= storedBytes && storedBytes < tensor.end;
      });
  int64_t rows = cut.rank ? std::max<int64_t>(*header.shape(cut), 1) : 1;
  int64_t rowBytes = std::max<int64_t>((cut.end - cut.begin) / rows, 1);
  fail(origin, ": tensor ", quote(cut.name), ": row ", (storedBytes - cut.begin) / rowBytes,
       ": the data is truncated: the tensors take ", header.dataBytes(), " bytes, and there are ",
       storedBytes);
}

} // namespace

bool isSafetensors(const Bytes &contents) {
  if (contents.size() < headerStart + 2 || loadUnaligned<uint64_t>(contents.data()) > UINT32_MAX)
    return false;
  // A signature of two bytes, since the pixels of a CIFAR batch can spell one.
  std::string_view start = contents.view().substr(headerStart, 2);
  return start[0] == '{' && std::string_view("\"} \t\r\n").find(start[1]) != std::string_view::npos;
}

Archive readSafetensors(const std::string &origin, const Bytes &contents) {
  auto length = loadUnaligned<uint64_t>(contents.data());
  if (!contents.holds(headerStart, length))
    fail(origin, ": byte ", contents.size(), ": the safetensors header is truncated");
  if (length > runtime::maxHeaderBytes)
    fail(origin, ": a header of ", length, " bytes is too long for safetensors");
  runtime::TensorHeader header;
  if (runtime::Error error;
      header.parse({contents.data() + headerStart, length}, origin.c_str(), error))
    fail(error.message());

  Bytes data = contents.from(headerStart + length);
  auto storedBytes = static_cast<int64_t>(data.size());
  if (storedBytes < header.dataBytes())
    failTruncated(origin, header, storedBytes);
  if (storedBytes > header.dataBytes())
    fail(origin, ": there is more data than the header declares");

  Archive archive;
  for (const runtime::StoredTensor &tensor : header.tensors())
    archive[tensor.name] = std::bind_front(
        readTensor, concat(origin, ": tensor ", quote(tensor.name)), std::string(tensor.dtype),
        Shape(header.shape(tensor), header.shape(tensor) + tensor.rank),
        data.slice(tensor.begin, tensor.end - tensor.begin));
  return archive;
}

void writeSafetensors(const std::string &path, const std::map<std::string, Array> &tensors,
                      const std::map<std::string, std::string> &metadata) {
  // With the widest elements first, every tensor is aligned.
  std::vector<std::pair<std::string, Array>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater<>(),
                           [](const auto &tensor) { return sizeOf(tensor.second.type); });

  runtime::TensorWriter writer;
  for (const auto &[key, value] : metadata) {
    // Escapes may double its length.
    if (value.size() < runtime::maxHeaderBytes / 2)
      writer.addMetadata(key.c_str(), value.c_str());
    else
      warn(path, ": ", quote(key), " is left out of the metadata, being too long for safetensors");
  }
  for (const auto &[name, array] : ordered) {
    char *values = writer.addTensor(name.c_str(), dtypeOf(array.type).c_str(), array.shape,
                                    static_cast<int64_t>(array.bytes.size()));
    if (!values)
      throw std::bad_alloc();
    std::ranges::copy(array.bytes.view(), values);
  }
  if (runtime::Error error; writer.write(path.c_str(), error) != TINYC_OK)
    fail(error.message());
}

} // namespace tinyc::run
