// An .npz file is a ZIP archive of .npy files. Members that are not compressed stay mapped.

#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Checksum.h"
#include "tools/tinyc-run/support/Cursor.h"
#include "tools/tinyc-run/support/Error.h"

#include <minizip/unzip.h>

namespace tinyc::run {
namespace {

constexpr std::string_view memberSignature = "PK\3\4", emptySignature = "PK\5\6";

struct Member {
  std::string name;
  unz_file_info64 info{};
  unz64_file_pos place{};
};

/// minizip's access to a `Cursor`.
zlib_filefunc64_def accessTo(Cursor &cursor) {
  zlib_filefunc64_def access{};
  access.opaque = &cursor;
  access.zopen64_file = [](void *self, const void *, int) { return self; };
  access.zread_file = [](void *self, void *, void *destination, uLong size) -> uLong {
    return static_cast<Cursor *>(self)->read(destination, size);
  };
  access.ztell64_file = [](void *self, void *) -> ZPOS64_T {
    return static_cast<Cursor *>(self)->position();
  };
  access.zseek64_file = [](void *self, void *, ZPOS64_T offset, int whence) -> long {
    return static_cast<Cursor *>(self)->seek(offset, whence) ? 0 : -1;
  };
  access.zclose_file = [](void *, void *) { return 0; };
  access.zerror_file = [](void *, void *) { return 0; };
  return access;
}

class Zip {
public:
  Zip(std::string origin, const Bytes &contents)
      : origin(std::move(origin)), contents(contents), cursor(contents.view()) {
    zlib_filefunc64_def access = accessTo(cursor);
    archive.reset(unzOpen2_64("", &access));
    require(archive != nullptr);
  }

  std::vector<Member> members() {
    std::vector<Member> members;
    std::string name(UINT16_MAX + 1, '\0');
    for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(archive.get())) {
      Member &member = members.emplace_back();
      require(status == UNZ_OK && unzGetFilePos64(archive.get(), &member.place) == UNZ_OK &&
              unzGetCurrentFileInfo64(archive.get(), &member.info, name.data(), UINT16_MAX, nullptr,
                                      0, nullptr, 0) == UNZ_OK);
      member.name = name.substr(0, member.info.size_filename);
    }
    return members;
  }

  Array read(const Member &member) {
    constexpr unsigned encrypted = 1, stored = 0;
    const unz_file_info64 &info = member.info;
    std::string where = concat(origin, ": ", quote(member.name));
    if ((info.flag & encrypted) ||
        (info.compression_method != stored && info.compression_method != Z_DEFLATED))
      fail(where, ": is encrypted, or compressed by a method other than deflate");

    require(unzGoToFilePos64(archive.get(), &member.place) == UNZ_OK &&
            unzOpenCurrentFile(archive.get()) == UNZ_OK);
    Bytes data = info.compression_method == stored ? locate(info) : unpack(where);
    unzCloseCurrentFile(archive.get());
    if (data.size() != info.uncompressed_size || extendChecksum(0, data.view()) != info.crc)
      fail(where, ": the data is damaged: its checksum is wrong");
    requireArray(where, data);
    return readNpy(where, data);
  }

private:
  void require(bool isIntact) const {
    if (!isIntact)
      fail(origin, ": the archive is truncated or damaged");
  }

  static void requireArray(const std::string &where, const Bytes &start) {
    if (!isNpy(start))
      fail(where, ": is not an .npy array");
  }

  Bytes locate(const unz_file_info64 &info) const {
    size_t start = unzGetCurrentFileZStreamPos64(archive.get());
    require(contents.holds(start, info.compressed_size));
    return contents.slice(start, info.compressed_size);
  }

  /// Stops at the size that the archive declares, and at once if the member is no array.
  Bytes unpack(const std::string &where) const {
    constexpr int chunk = 1 << 20;
    Buffer plain;
    while (true) {
      bool isFirst = plain.size() == 0;
      char *piece = plain.extend(chunk);
      int count = unzReadCurrentFile(archive.get(), piece, chunk);
      if (count < 0)
        fail(where, ": the compressed data is truncated or damaged");
      plain.retract(chunk - count);
      if (count == 0)
        return plain.finish();
      if (isFirst)
        requireArray(where, Bytes({std::shared_ptr<void>(), piece}, count));
    }
  }

  std::string origin;
  Bytes contents;
  Cursor cursor;
  std::unique_ptr<void, decltype(&unzClose)> archive{nullptr, unzClose};
};

} // namespace

bool isNpz(const Bytes &contents) {
  return contents.view().starts_with(memberSignature) ||
         contents.view().starts_with(emptySignature);
}

Archive readNpz(const std::string &origin, const Bytes &contents) {
  constexpr std::string_view suffix = ".npy";
  Archive archive;
  if (!contents.view().starts_with(emptySignature)) {
    auto zip = std::make_shared<Zip>(origin, contents);
    for (const Member &member : zip->members()) {
      if (!member.name.ends_with(suffix))
        continue;
      std::string name = member.name.substr(0, member.name.size() - suffix.size());
      if (!archive.emplace(name, [zip, member] { return zip->read(member); }).second)
        fail(origin, ": holds two arrays named ", quote(name));
    }
  }
  if (archive.empty())
    fail(origin, ": this ZIP archive holds no .npy arrays. Save a PyTorch file as safetensors "
                 "and a workbook as CSV, or unpack a folder of images");
  return archive;
}

} // namespace tinyc::run
