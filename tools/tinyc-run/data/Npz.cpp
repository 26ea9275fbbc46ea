// An .npz file is a ZIP archive of .npy files. It is read in place, so that stored members stay
// mapped. The offsets below are those of PKWARE's record layouts.

#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/data/Inflate.h"
#include "tools/tinyc-run/support/Error.h"

#include <zlib.h>

namespace tinyc::run {
namespace {

constexpr std::string_view localHeader = "PK\3\4", directoryHeader = "PK\1\2",
                           directoryEnd = "PK\5\6", zip64Locator = "PK\6\7", zip64End = "PK\6\6";

struct Member {
  std::string name;
  uint16_t flags = 0, method = 0;
  uint32_t checksum = 0;
  uint64_t storedSize = 0, size = 0, offset = 0;
};

struct Zip {
  std::string origin;
  Bytes contents;

  [[noreturn]] void failDamaged(size_t offset) const {
    fail(origin, ": byte ", offset, ": the archive is truncated or damaged");
  }

  Bytes range(size_t offset, size_t size) const {
    if (!contents.holds(offset, size))
      failDamaged(offset);
    return contents.slice(offset, size);
  }

  template <typename T>
  T field(size_t offset) const {
    return loadUnaligned<T>(range(offset, sizeof(T)).data());
  }

  bool has(std::string_view signature, size_t offset) const {
    return contents.holds(offset, 0) && contents.view().substr(offset).starts_with(signature);
  }

  void expect(std::string_view signature, size_t offset) const {
    if (!has(signature, offset))
      failDamaged(offset);
  }

  /// A 32-bit field of all ones says that its value is in the ZIP64 block among the extra fields.
  void widen(Member &member, size_t extra, size_t extraEnd) const {
    constexpr uint16_t zip64Block = 1;
    while (extra < extraEnd && field<uint16_t>(extra) != zip64Block)
      extra += 4 + field<uint16_t>(extra + 2);
    size_t next = extra + 4;
    for (uint64_t *value : {&member.size, &member.storedSize, &member.offset}) {
      if (*value == UINT32_MAX && next < extraEnd) {
        *value = field<uint64_t>(next);
        next += sizeof(uint64_t);
      }
    }
  }

  std::vector<Member> members() const {
    size_t end = contents.view().rfind(directoryEnd);
    if (end == std::string_view::npos)
      failDamaged(contents.size());
    uint64_t count = field<uint16_t>(end + 10), entry = field<uint32_t>(end + 16);
    if (has(zip64Locator, end - 20)) {
      end = field<uint64_t>(end - 12);
      expect(zip64End, end);
      count = field<uint64_t>(end + 32);
      entry = field<uint64_t>(end + 48);
    }

    std::vector<Member> members;
    while (members.size() < count) {
      expect(directoryHeader, entry);
      size_t name = entry + 46, extra = name + field<uint16_t>(entry + 28),
             comment = extra + field<uint16_t>(entry + 30);
      members.push_back({.name = std::string(range(name, extra - name).view()),
                         .flags = field<uint16_t>(entry + 8),
                         .method = field<uint16_t>(entry + 10),
                         .checksum = field<uint32_t>(entry + 16),
                         .storedSize = field<uint32_t>(entry + 20),
                         .size = field<uint32_t>(entry + 24),
                         .offset = field<uint32_t>(entry + 42)});
      widen(members.back(), extra, comment);
      entry = comment + field<uint16_t>(entry + 32);
    }
    return members;
  }

  Array read(const Member &member) const {
    constexpr uint16_t encrypted = 1, stored = 0;
    std::string where = concat(origin, ": ", quote(member.name));
    if ((member.flags & encrypted) || (member.method != stored && member.method != Z_DEFLATED))
      fail(where, ": is encrypted, or compressed by a method other than deflate");

    expect(localHeader, member.offset);
    size_t start = member.offset + 30 + field<uint16_t>(member.offset + 26) +
                   field<uint16_t>(member.offset + 28);
    Bytes data = range(start, member.storedSize);
    if (member.method == Z_DEFLATED)
      data = inflateAll(where, data, Framing::Raw);
    if (data.size() != member.size ||
        crc32_z(0, reinterpret_cast<const Bytef *>(data.data()), data.size()) != member.checksum)
      fail(where, ": the data is damaged: its checksum is wrong");
    if (!isNpy(data))
      fail(where, ": is not an .npy array");
    return readNpy(where, data);
  }
};

} // namespace

bool isNpz(const Bytes &contents) {
  return contents.view().starts_with(localHeader) || contents.view().starts_with(directoryEnd);
}

Archive readNpz(const std::string &origin, const Bytes &contents) {
  constexpr std::string_view suffix = ".npy";
  Zip zip{origin, contents};
  Archive archive;
  for (const Member &member : zip.members()) {
    if (!member.name.ends_with(suffix))
      continue;
    std::string name = member.name.substr(0, member.name.size() - suffix.size());
    if (!archive.emplace(name, [zip, member] { return zip.read(member); }).second)
      fail(origin, ": holds two arrays named ", quote(name));
  }
  if (archive.empty())
    fail(origin, ": this ZIP archive holds no .npy arrays. Save a PyTorch file as safetensors "
                 "and a workbook as CSV, or unpack a folder of images");
  return archive;
}

} // namespace tinyc::run
