#include "frontends/pt2/Archive.h"

#include "llvm/Support/FileSystem.h"

namespace tinyc::pt2 {

/// PyTorch compresses nothing. An archive that was packed again shrinks by much less than this.
static constexpr uint64_t mostInflation = 200;

Archive::Archive(const std::string &path) : zip(nullptr, unzClose) {
  llvm::sys::fs::file_status status;
  const std::error_code error = llvm::sys::fs::status(path, status);
  require(!error, "cannot read it: ", error.message());
  require(is_regular_file(status), "this is not a file");
  zip.reset(unzOpen64(path.c_str()));
  require(zip != nullptr, "this is not a whole ZIP archive, as torch.export.save writes");

  std::vector<std::pair<std::string, Entry>> all;
  std::optional<std::string> folder;
  uint64_t room = mostInflation * status.getSize();
  for (int next = unzGoToFirstFile(zip.get()); next != UNZ_END_OF_LIST_OF_FILE;
       next = unzGoToNextFile(zip.get())) {
    unz_file_info64 info;
    std::array<char, 1024> name{};
    Entry entry{};
    require(next == UNZ_OK && unzGetFilePos64(zip.get(), &entry.position) == UNZ_OK &&
                unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                        nullptr, 0) == UNZ_OK,
            "the archive is damaged: its list of files cannot be read");
    entry.bytes = info.uncompressed_size;
    require(entry.bytes <= room, "the archive's files would take over ", mostInflation,
            " times its own size");
    room -= entry.bytes;
    StringRef own = all.emplace_back(name.data(), entry).first;
    require(!own.ends_with("/data.pkl"), "this is a file of torch.save or TorchScript; export the "
                                         "model with torch.export.export and torch.export.save");
    if (own.consume_back("archive_format") && (own.empty() || own.ends_with("/")) && !folder)
      folder = own;
  }
  require(folder.has_value(), "this is not a whole ZIP archive of torch.export.save from PyTorch "
                              "2.9 or later: it has no 'archive_format'");
  for (const auto &[name, entry] : all)
    if (StringRef own = name; own.consume_front(*folder))
      entries[own] = entry;
}

std::string Archive::read(StringRef name, uint64_t mostBytes) {
  const auto found = entries.find(name);
  require(found != entries.end(), "the archive lacks ", quote(name));
  const Entry &entry = found->second;
  require(entry.bytes <= mostBytes, quote(name), " is over the limit of ", mostBytes >> 20, " MiB");
  bool isSound = unzGoToFilePos64(zip.get(), &entry.position) == UNZ_OK &&
                 unzOpenCurrentFile(zip.get()) == UNZ_OK;
  std::string bytes(isSound ? entry.bytes : 0, '\0');
  for (uint64_t done = 0; isSound && done < bytes.size();) {
    const int count = unzReadCurrentFile(zip.get(), &bytes[done],
                                         std::min<uint64_t>(bytes.size() - done, 1 << 30));
    isSound = count > 0;
    done += count;
  }
  require(unzCloseCurrentFile(zip.get()) == UNZ_OK && isSound,
          "the archive is damaged: ", quote(name), " does not match its size or its checksum");
  return bytes;
}

} // namespace tinyc::pt2
