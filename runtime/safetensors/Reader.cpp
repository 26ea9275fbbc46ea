#include "runtime/safetensors/Reader.h"

#include "runtime/safetensors/Json.h"
#include "runtime/support/File.h"

#include <fcntl.h>

namespace tinyc::runtime {
namespace {

bool equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

const StoredTensor &asTensor(const void *tensor) {
  return *static_cast<const StoredTensor *>(tensor);
}

int byName(const void *a, const void *b) { return strcmp(asTensor(a).name, asTensor(b).name); }

int byPlace(const void *a, const void *b) {
  const std::pair left(asTensor(a).begin, asTensor(a).end);
  const std::pair right(asTensor(b).begin, asTensor(b).end);
  return (left > right) - (left < right);
}

void sort(Buffer<StoredTensor> &tensors, int (*order)(const void *, const void *)) {
  if (tensors.size())
    qsort(tensors.data(), tensors.size(), sizeof(StoredTensor), order);
}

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

/// 0 for a type that we do not know, and so will not load.
int64_t storedElementBytes(const char *dtype) {
  constexpr struct {
    char name[5], bytes;
  } types[] = {{"F64", 8}, {"I64", 8},  {"U64", 8}, {"F32", 4}, {"I32", 4}, {"U32", 4}, {"F16", 2},
               {"I16", 2}, {"BF16", 2}, {"U16", 2}, {"I8", 1},  {"U8", 1},  {"BOOL", 1}};
  for (const auto &type : types)
    if (equal(type.name, dtype))
      return type.bytes;
  return 0;
}

} // namespace

tinyc_status TensorReader::read(const char *path, Error &error) {
  const File file(path, O_RDONLY);
  if (!file.isOpen())
    return error.failOnFile(path, "read");
  TINYC_TRY(readHeader(file, path, error));

  JsonReader json(header.data(), header.size() - 1);
  if (!parseHeader(json))
    return error.outOfMemory();
  if (!json.finish())
    return error.fail(TINYC_ERROR_FILE, "%.700s: the header is damaged: expected %s at byte %ld",
                      path, json.expected(), json.faultOffset() + 8);

  int64_t dataBytes = 0;
  TINYC_TRY(checkTensors(dataBytes, path, error));
  return readData(file, dataBytes, path, error);
}

tinyc_status TensorReader::readHeader(const File &file, const char *path, Error &error) {
  int64_t length = 0;
  int64_t got = file.read(&length, sizeof length);
  if (got < 0)
    return error.failOnFile(path, "read");
  if (got < int64_t{sizeof length} || length < 2 || length > maxHeaderBytes)
    return error.fail(TINYC_ERROR_FILE, "%.700s: not a safetensors file: %s", path,
                      got ? explainForeignStart(reinterpret_cast<char *>(&length)) : "it is empty");
  if (!header.resize(length + 1))
    return error.outOfMemory();
  got = file.read(header.data(), length);
  if (got < 0)
    return error.failOnFile(path, "read");
  if (got < length)
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the file is truncated: it has %ld of its header's %ld bytes", path,
                      got, length);
  return TINYC_OK;
}

bool TensorReader::parseHeader(JsonReader &json) {
  for (json.enter('{'); const char *name = json.nextKey();) {
    if (!equal(name, "__metadata__")) {
      if (!parseTensor(json, name))
        return false;
    } else if (!json.null()) {
      for (json.enter('{'); const char *key = json.nextKey();)
        if (!metadata.push({key, json.string()}))
          return false;
    }
  }
  return true;
}

bool TensorReader::parseTensor(JsonReader &json, const char *name) {
  StoredTensor tensor{name, nullptr, -1, 0, -1, -1, false};
  for (json.enter('{'); const char *key = json.nextKey();) {
    if (equal(key, "dtype")) {
      tensor.dtype = json.string();
    } else if (equal(key, "shape")) {
      tensor.firstSize = sizes.size();
      for (json.enter('['); json.nextItem();)
        if (!sizes.push(json.count()))
          return false;
      tensor.rank = sizes.size() - tensor.firstSize;
    } else if (equal(key, "data_offsets")) {
      int64_t count = 0;
      for (json.enter('['); json.nextItem(); ++count)
        (count ? tensor.end : tensor.begin) = json.count();
      tensor.end = count == 2 ? tensor.end : -1;
    } else {
      json.skipValue();
    }
  }
  return stored.push(tensor);
}

tinyc_status TensorReader::checkTensors(int64_t &dataBytes, const char *path, Error &error) {
  const auto damaged = [&](const StoredTensor &tensor, const char *fault) {
    return error.fail(TINYC_ERROR_FILE, "%.600s: the header is damaged: the tensor '%.200s' %s",
                      path, tensor.name, fault);
  };
  sort(stored, byPlace);
  for (const StoredTensor &tensor : stored) {
    if (!tensor.dtype || tensor.rank < 0 || tensor.end < 0)
      return damaged(tensor, "lacks a dtype, a shape or a pair of data_offsets");
    if (tensor.begin != dataBytes || tensor.end < tensor.begin)
      return damaged(tensor, "overlaps another, or follows a gap");
    dataBytes = tensor.end;

    const int64_t elementBytes = storedElementBytes(tensor.dtype);
    int64_t bytes = elementBytes;
    bool overflows = false;
    for (int64_t axis = 0; axis < tensor.rank; ++axis)
      overflows |= __builtin_mul_overflow(bytes, shape(tensor)[axis], &bytes);
    if (elementBytes && (overflows || bytes != tensor.end - tensor.begin))
      return damaged(tensor, "has data_offsets that do not fit its shape");
  }
  sort(stored, byName);
  for (int64_t i = 1; i < stored.size(); ++i)
    if (equal(stored[i - 1].name, stored[i].name))
      return damaged(stored[i], "appears twice");
  return TINYC_OK;
}

tinyc_status TensorReader::readData(const File &file, int64_t bytes, const char *path,
                                    Error &error) {
  // Memory grows with what the file holds, not with what its header claims.
  constexpr int64_t chunk = 16 << 20;
  int64_t got = chunk;
  while (got == chunk && data.size() <= bytes) {
    const int64_t done = data.size(), wanted = bytes - done < chunk ? bytes - done + 1 : chunk;
    if (!data.resize(done + wanted))
      return error.outOfMemory();
    got = file.read(&data[done], wanted);
    if (got < 0)
      return error.failOnFile(path, "read");
    data.truncate(done + got);
  }
  if (data.size() < bytes)
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the file is truncated: it has %ld of its tensors' %ld bytes", path,
                      data.size(), bytes);
  if (data.size() > bytes)
    return error.fail(TINYC_ERROR_FILE, "%.700s: the file is damaged: bytes follow its last tensor",
                      path);
  return TINYC_OK;
}

const char *TensorReader::findMetadata(const char *key) const {
  for (const Metadata &entry : metadata)
    if (equal(entry.key, key))
      return entry.value;
  return nullptr;
}

StoredTensor *TensorReader::findTensor(const char *name) const {
  StoredTensor wanted{};
  wanted.name = name;
  if (!stored.size())
    return nullptr;
  return static_cast<StoredTensor *>(
      bsearch(&wanted, stored.data(), stored.size(), sizeof wanted, byName));
}

bool TensorReader::isIntact() const {
  Checksum checksum;
  for (const Metadata &entry : metadata)
    if (!equal(entry.key, checksumKey))
      checksum.add(entry.key, entry.value, strlen(entry.value));
  for (const StoredTensor &tensor : stored)
    checksum.add(tensor.name, values(tensor), tensor.end - tensor.begin);
  const char *stated = findMetadata(checksumKey);
  return stated && strtoul(stated, nullptr, 16) == checksum.value();
}

} // namespace tinyc::runtime
