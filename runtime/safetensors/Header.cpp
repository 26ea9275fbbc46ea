#include "runtime/safetensors/Header.h"

#include "runtime/safetensors/Json.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <string_view>

namespace tinyc::runtime {
namespace {

bool equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

constexpr auto byName = [](const auto &a, const auto &b) { return strcmp(a.name, b.name) < 0; };

/// Gives a name that appears twice, or null.
template <typename Item>
const char *sortByName(Buffer<Item> &items) {
  items.sort(byName);
  const Item *twin =
      std::adjacent_find(items.begin(), items.end(),
                         [](const Item &a, const Item &b) { return equal(a.name, b.name); });
  return twin == items.end() ? nullptr : twin->name;
}

template <typename Item>
Item *findByName(const Buffer<Item> &items, const char *name) {
  Item *found = std::partition_point(items.begin(), items.end(),
                                     [&](const Item &item) { return strcmp(item.name, name) < 0; });
  return found != items.end() && equal(found->name, name) ? found : nullptr;
}

/// 0 for a type that is newer than this list. Nothing loads one, but it need not spoil its file.
int64_t storedElementBits(const char *dtype) {
  constexpr struct {
    char prefix[5], bits;
  } types[] = {{"F64", 64}, {"I64", 64}, {"U64", 64}, {"C64", 64},  {"F32", 32}, {"I32", 32},
               {"U32", 32}, {"F16", 16}, {"I16", 16}, {"BF16", 16}, {"U16", 16}, {"F8", 8},
               {"I8", 8},   {"U8", 8},   {"BOOL", 8}, {"F6", 6},    {"F4", 4}};
  // A small float's name goes on to say how its bits are used, as in F8_E4M3.
  const std::string_view prefix(dtype, strcspn(dtype, "_"));
  for (const auto &type : types)
    if (prefix == type.prefix)
      return type.bits;
  return 0;
}

bool fills(std::span<const int64_t> shape, int64_t elementBits, int64_t bytes) {
  int64_t elements = 1;
  for (const int64_t size : shape)
    if (__builtin_mul_overflow(elements, size, &elements))
      return false;
  return __int128{elements} * elementBits == __int128{bytes} * 8;
}

} // namespace

tinyc_status TensorHeader::parse(std::span<const char> json, const char *path, Error &error) {
  const auto length = static_cast<int64_t>(json.size());
  if (!text.resize(length + 1))
    return error.outOfMemory();
  std::copy(json.begin(), json.end(), text.data());
  if (!isUtf8(text.data()))
    return error.fail(TINYC_ERROR_FILE, "%.700s: the header is damaged: it is not UTF-8", path);

  JsonReader reader(text.data(), length);
  if (!parseMembers(reader))
    return error.outOfMemory();
  if (!reader.finish())
    return error.fail(TINYC_ERROR_FILE, "%.700s: the header is damaged: expected %s at byte %jd",
                      path, reader.expected(), headerStart + reader.faultOffset());
  TINYC_TRY(checkPlaces(path, error));
  for (const char *twin : {sortByName(stored), sortByName(entries)})
    if (twin)
      return error.fail(TINYC_ERROR_FILE, "%.600s: the header is damaged: '%.200s' appears twice",
                        path, twin);
  return TINYC_OK;
}

bool TensorHeader::parseMembers(JsonReader &json) {
  bool hasMetadata = false;
  for (json.enter('{'); const char *name = json.nextKey();) {
    if (!equal(name, metadataKey)) {
      if (!parseTensor(json, name))
        return false;
      continue;
    }
    json.noteKey(hasMetadata);
    if (!json.null())
      for (json.enter('{'); const char *key = json.nextKey();)
        if (!entries.push({key, json.string()}))
          return false;
  }
  return true;
}

bool TensorHeader::parseTensor(JsonReader &json, const char *name) {
  StoredTensor tensor{name, nullptr, -1, 0, -1, -1, false};
  bool hasType = false, hasShape = false, hasOffsets = false;
  for (json.enter('{'); const char *key = json.nextKey();) {
    if (equal(key, "dtype")) {
      json.noteKey(hasType);
      tensor.dtype = json.string();
    } else if (equal(key, "shape")) {
      json.noteKey(hasShape);
      tensor.firstSize = sizes.size();
      for (json.enter('['); json.nextItem();)
        if (!sizes.push(json.count()))
          return false;
      tensor.rank = sizes.size() - tensor.firstSize;
    } else if (equal(key, "data_offsets")) {
      json.noteKey(hasOffsets);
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

tinyc_status TensorHeader::checkPlaces(const char *path, Error &error) {
  const auto damaged = [&](const StoredTensor &tensor, const char *fault) {
    return error.fail(TINYC_ERROR_FILE, "%.600s: the header is damaged: the tensor '%.200s' %s",
                      path, tensor.name, fault);
  };
  stored.sort([](const StoredTensor &a, const StoredTensor &b) {
    return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
  });
  for (const StoredTensor &tensor : stored) {
    if (!tensor.dtype || tensor.rank < 0 || tensor.end < 0 || tensor.end < tensor.begin)
      return damaged(tensor, "lacks a dtype, a shape or a rising pair of data_offsets");
    if (tensor.begin != coveredBytes)
      return damaged(tensor, "overlaps another, or follows a gap");
    coveredBytes = tensor.end;

    const int64_t bits = storedElementBits(tensor.dtype);
    if (bits &&
        !fills({shape(tensor), shape(tensor) + tensor.rank}, bits, tensor.end - tensor.begin))
      return damaged(tensor, "has data_offsets that do not fit its shape");
  }
  return TINYC_OK;
}

const char *TensorHeader::findMetadata(const char *key) const {
  const Metadata *entry = findByName(entries, key);
  return entry ? entry->value : nullptr;
}

StoredTensor *TensorHeader::findTensor(const char *name) const { return findByName(stored, name); }

} // namespace tinyc::runtime
