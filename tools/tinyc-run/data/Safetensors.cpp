#include "tools/tinyc-run/data/Safetensors.h"

#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/support/Json.h"

#include <algorithm>
#include <set>

namespace tinyc::run {
namespace {

constexpr size_t headerStart = sizeof(uint64_t);
constexpr std::string_view metadataKey = "__metadata__";

/// Fails at a repeated name, which a JSON reader would settle silently, and at deep nesting.
Json parseHeader(const std::string &origin, std::string_view text) {
  constexpr int deepest = 8;
  std::set<std::string> names;
  auto check = [&](int depth, Json::parse_event_t event, const Json &value) {
    if (depth > deepest)
      fail(origin, ": the safetensors header is damaged: it is nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key &&
        !names.insert(value.get<std::string>()).second)
      fail(origin, ": holds two tensors named ", quote(value.get<std::string>()));
    return true;
  };
  try {
    return Json::parse(text, check);
  } catch (const Json::parse_error &error) {
    fail(origin, ": byte ", headerStart + error.byte - 1, ": the safetensors header is not JSON");
  } catch (const Json::out_of_range &) {
    fail(origin, ": the safetensors header is damaged: a number is too large");
  }
}

std::optional<Shape> readCounts(const Json &entry, const char *key) {
  if (!entry.contains(key) || !entry[key].is_array() ||
      !std::ranges::all_of(entry[key], &Json::is_number_unsigned))
    return std::nullopt;
  return entry[key].get<Shape>();
}

Array readTensor(const std::string &origin, const Json &entry, const Bytes &data) {
  std::optional<Shape> shape = readCounts(entry, "shape"),
                       range = readCounts(entry, "data_offsets");
  if (!shape || !range || range->size() != 2 || range->front() < 0 ||
      range->front() > range->back() || !entry.contains("dtype") || !entry["dtype"].is_string())
    fail(origin, ": the entry needs a dtype, a shape and two data_offsets, and is ",
         quote(toText(entry)));
  auto dtype = entry["dtype"].get<std::string>();
  std::optional<Scalar> type = parseScalar(lowerCase(dtype));
  if (!type)
    fail(origin, ": the dtype ", quote(dtype), " is not supported");

  // Of a truncated file, pass on what is there: `dense` names the row at which it ends.
  size_t begin = std::min<size_t>(range->front(), data.size()),
         end = std::min<size_t>(range->back(), data.size());
  return Array::dense(origin, *type, *shape, data.slice(begin, end - begin));
}

std::string dtypeOf(Scalar type) {
  std::string name(nameOf(type));
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  return name;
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
  Json header = parseHeader(origin, contents.view().substr(headerStart, length));
  Bytes data = contents.from(headerStart + length);

  Archive archive;
  for (const auto &[name, entry] : header.get_ref<const Json::object_t &>())
    if (name != metadataKey)
      archive[name] = [where = concat(origin, ": tensor ", quote(name)), entry = entry, data] {
        return readTensor(where, entry, data);
      };
  return archive;
}

void writeSafetensors(const std::string &path, const std::map<std::string, Array> &tensors,
                      const std::map<std::string, std::string> &metadata) {
  // With the widest elements first, every tensor is aligned.
  std::vector<std::pair<std::string, Array>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater<>(),
                           [](const auto &tensor) { return sizeOf(tensor.second.type); });

  Json header = Json::object();
  if (!metadata.empty())
    header[std::string(metadataKey)] = metadata;
  size_t offset = 0;
  for (const auto &[name, array] : ordered) {
    header[name] = {{"dtype", dtypeOf(array.type)},
                    {"shape", array.shape},
                    {"data_offsets", {offset, offset + array.bytes.size()}}};
    offset += array.bytes.size();
  }
  std::string text = toText(header);
  text.append(-text.size() % headerStart, ' ');

  writeWholeFile(path, [&](File &file) {
    uint64_t length = text.size();
    file.write({reinterpret_cast<const char *>(&length), sizeof length});
    file.write(text);
    for (const auto &[name, array] : ordered)
      file.write(array.bytes.view());
  });
}

} // namespace tinyc::run
