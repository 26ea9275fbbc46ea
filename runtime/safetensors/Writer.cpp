#include "runtime/safetensors/Writer.h"

#include "runtime/support/Draft.h"

#include <stdio.h>

namespace tinyc::runtime {

void TensorWriter::addMetadata(const char *key, const char *value) {
  metadata.print("%s\"%s\":", metadata.size() ? "," : "", key);
  metadata.printQuoted(value);
  checksum.add(key, value, strlen(value));
}

void TensorWriter::addMetadata(const char *key, int64_t number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%jd", number);
  addMetadata(key, digits);
}

char *TensorWriter::addTensor(const char *name, const char *dtype, std::span<const int64_t> shape,
                              int64_t bytes) {
  finishTensor();
  openName.print("%s", name);
  if (!openName.isComplete() || !data.resize(openOffset + bytes))
    return nullptr;
  entries.print(",");
  entries.printQuoted(name);
  entries.print(R"(:{"dtype":"%s","shape":)", dtype);
  entries.printList(shape.data(), std::ssize(shape), ",");
  entries.print(R"(,"data_offsets":[%jd,%jd]})", openOffset, data.size());
  return &data[openOffset];
}

void TensorWriter::finishTensor() {
  if (openOffset < data.size())
    checksum.add(openName.data(), &data[openOffset], data.size() - openOffset);
  openName.clear();
  openOffset = data.size();
}

void TensorWriter::seal() {
  finishTensor();
  char digits[17];
  snprintf(digits, sizeof digits, "%016jx", checksum.value());
  addMetadata(checksumKey, digits);
}

tinyc_status TensorWriter::write(const char *path, Error &error) {
  Text header;
  header.print(R"({"__metadata__":{%s}%s})", metadata.data(), entries.data());
  header.print("%*s", static_cast<int>(-header.size() & 7), "");
  if (!metadata.isComplete() || !entries.isComplete() || !header.isComplete())
    return error.outOfMemory();
  const int64_t length = header.size();
  if (length > maxHeaderBytes)
    return error.fail(TINYC_ERROR_FILE, "%.800s: a header of %jd bytes is too long for safetensors",
                      path, length);
  return replaceFile(path,
                     {{reinterpret_cast<const char *>(&length), sizeof length},
                      {header.data(), header.data() + length},
                      {data.begin(), data.end()}},
                     error);
}

} // namespace tinyc::runtime
