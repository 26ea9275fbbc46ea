#include "runtime/safetensors/Reader.h"

#include "runtime/support/File.h"

#include <charconv>
#include <fcntl.h>

namespace tinyc::runtime {
namespace {

/// What a file that starts with these bytes may be instead.
const char *explainForeignStart(const char *start) {
  if (memcmp(start, "PK\3\4", 4) == 0)
    return "it is a zip archive, like those of torch.save; use safetensors.torch.save_file";
  if (memcmp(start, "\x80\x02", 2) == 0 || memcmp(start, "\x80\x04", 2) == 0)
    return "it is a Python pickle; use safetensors.torch.save_file";
  if (memcmp(start, "\x1f\x8b", 2) == 0)
    return "it is compressed; gunzip it first";
  if (memcmp(start, "version ", 8) == 0)
    return "it looks like a Git LFS pointer; fetch the real file";
  return "it does not start with the length of a header";
}

} // namespace

tinyc_status TensorReader::read(const char *path, Error &error) {
  const File file(path, O_RDONLY);
  if (!file.isOpen())
    return error.failOnFile(path, "read");
  TINYC_TRY(readHeader(file, path, error));
  return readData(file, path, error);
}

tinyc_status TensorReader::readHeader(const File &file, const char *path, Error &error) {
  int64_t length = 0;
  const int64_t got = file.read(&length, sizeof length);
  if (got < 0)
    return error.failOnFile(path, "read");
  if (got < int64_t{sizeof length} || length < 2 || length > maxHeaderBytes)
    return error.fail(TINYC_ERROR_FILE, "%.700s: not a safetensors file: %s", path,
                      got ? explainForeignStart(reinterpret_cast<char *>(&length)) : "it is empty");
  Buffer<char> json;
  TINYC_TRY(readUpTo(length, file, json, path, error));
  if (json.size() < length)
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the file is truncated: it has %jd of its header's %jd bytes", path,
                      json.size(), length);
  return parse({json.begin(), json.end()}, path, error);
}

tinyc_status TensorReader::readData(const File &file, const char *path, Error &error) {
  TINYC_TRY(readUpTo(dataBytes(), file, data, path, error));
  if (data.size() < dataBytes())
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the file is truncated: it has %jd of its tensors' %jd bytes", path,
                      data.size(), dataBytes());
  if (char next = 0; file.read(&next, 1) > 0)
    return error.fail(TINYC_ERROR_FILE, "%.700s: the file is damaged: bytes follow its last tensor",
                      path);
  return TINYC_OK;
}

uint64_t TensorReader::checksum() const {
  Checksum sum;
  for (const Metadata &entry : metadata())
    if (strcmp(entry.name, checksumKey) != 0)
      sum.add(entry.name, entry.value, strlen(entry.value));
  for (const StoredTensor &tensor : tensors())
    sum.add(tensor.name, values(tensor), tensor.end - tensor.begin);
  return sum.value();
}

bool TensorReader::isIntact() const {
  const char *digits = findMetadata(checksumKey);
  uint64_t stated = 0;
  return digits && std::from_chars(digits, digits + strlen(digits), stated, 16).ec == std::errc() &&
         stated == checksum();
}

} // namespace tinyc::runtime
