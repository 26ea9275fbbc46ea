#include "tools/tinyc-run/images/ImageFiles.h"

#include "tools/tinyc-run/images/Image.h"
#include "tools/tinyc-run/support/Checksum.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

/// What operating systems and archivers leave behind.
bool isClutter(const std::string &name) {
  std::string lower = lowerCase(name);
  return name.starts_with('.') || lower == "__macosx" || lower == "thumbs.db" ||
         lower == "desktop.ini" || lower == "@eadir";
}

/// Calls `visit` with each entry and its name.
template <typename Visitor>
void forEachEntry(const fs::path &folder, Visitor visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error))
    if (std::string name = entry->path().filename(); !isClutter(name))
      visit(*entry, name);
  if (error)
    fail(folder.string(), ": cannot list: ", error.message());
}

bool isFolder(const fs::directory_entry &entry) {
  std::error_code ignored;
  return entry.is_directory(ignored);
}

/// A file named like an image is taken on trust: opening a million of them would take minutes.
bool isImage(const fs::directory_entry &entry) {
  if (isImageExtension(entry.path().extension().string()))
    return true;
  std::error_code ignored;
  return entry.is_regular_file(ignored) && hasImageSignature(readFile(entry.path()).view());
}

/// Finds files under a root, and names them relative to it.
struct Scanner {
  fs::path root;
  std::vector<std::string> strays;

  std::vector<std::string> images(const std::string &prefix, bool nested) {
    std::vector<std::string> found;
    collect(prefix, nested, found);
    std::ranges::sort(found);
    return found;
  }

  void collect(const std::string &prefix, bool nested, std::vector<std::string> &found) {
    forEachEntry(root / prefix, [&](const fs::directory_entry &entry, const std::string &name) {
      if (!isFolder(entry))
        (isImage(entry) ? found : strays).push_back(prefix + name);
      else if (nested && entry.is_symlink() && leadsBack(entry.path()))
        fail(entry.path().string(), ": this link leads back to a folder that holds it");
      else if (nested)
        collect(prefix + name + "/", nested, found);
    });
  }

  static bool leadsBack(const fs::path &link) {
    std::error_code ignored;
    for (fs::path above = link.parent_path(); above.has_relative_path();
         above = above.parent_path())
      if (fs::equivalent(above, link, ignored))
        return true;
    return false;
  }
};

} // namespace

std::vector<std::string> listClasses(const std::string &root) {
  std::vector<std::string> classes;
  forEachEntry(root, [&](const fs::directory_entry &entry, const std::string &name) {
    if (isFolder(entry))
      classes.push_back(name);
  });
  std::ranges::sort(classes);
  return classes;
}

ImageFiles ImageFiles::inFolder(std::string root, const std::vector<std::string> *classes) {
  ImageFiles list(std::move(root));
  const std::string &folder = list.root();
  auto addClass = [&](const std::vector<std::string> &files, int32_t label) {
    for (int32_t turn = 0; const std::string &file : files)
      list.add(file, turn++, label);
  };

  Scanner scanner{folder, {}};
  std::vector<std::string> present = listClasses(folder), empty;
  std::vector<std::string> loose = scanner.images("", /*nested=*/false);
  list.labelled = classes && !present.empty();
  if (!list.labelled)
    addClass(loose, 0);
  const std::vector<std::string> &numbered = classes ? *classes : present;
  for (const std::string &name : present) {
    std::vector<std::string> files = scanner.images(name + "/", /*nested=*/true);
    auto known = std::ranges::lower_bound(numbered, name);
    if (files.empty())
      empty.push_back(name);
    else if (known == numbered.end() || *known != name)
      fail(folder, ": the class ", quote(name), " is not in the training data, which has ",
           quoteAll(numbered), "; to fine-tune on other classes, train with --load-partial");
    addClass(files, static_cast<int32_t>(known - numbered.begin()));
  }
  if (list.entries.empty())
    fail(folder, ": holds no ", imageFormatNames(), " images");
  std::ranges::stable_sort(list.entries, {}, &Entry::turn);

  std::ranges::sort(scanner.strays);
  if (!scanner.strays.empty())
    warn(folder, ": left out, not being ", imageFormatNames(), ": ", quoteAll(scanner.strays));
  if (list.labelled && !loose.empty())
    warn(folder, ": left out, being in no class's folder: ", quoteAll(loose));
  if (list.labelled && !empty.empty())
    warn(folder, ": counted as classes, though they hold no images: ", quoteAll(empty));
  return list;
}

ImageFiles ImageFiles::single(std::string path, Bytes contents) {
  ImageFiles list(std::move(path));
  list.contents = std::move(contents);
  list.add(fs::path(list.root()).filename().string(), 0, 0);
  return list;
}

ImageFiles ImageFiles::select(std::span<const int64_t> rows) const {
  ImageFiles list(rootPath);
  list.contents = contents;
  list.labelled = labelled;
  for (int64_t row : rows)
    list.add(nameOf(row), entries[row].turn, entries[row].label);
  return list;
}

void ImageFiles::add(std::string_view name, int32_t turn, int32_t label) {
  entries.push_back({names.size(), turn, label});
  names.append(name).push_back('\0');
}

std::string ImageFiles::pathOf(int64_t row) const {
  return isSingle() ? rootPath : (fs::path(rootPath) / nameOf(row)).string();
}

Array ImageFiles::labels() const {
  Bytes bytes = makeBytes(entries.size() * sizeof(int32_t), [&](char *destination) {
    std::ranges::transform(entries, reinterpret_cast<int32_t *>(destination), &Entry::label);
  });
  return Array::dense(rootPath, Scalar::I32, {rows()}, bytes);
}

std::vector<int64_t> ImageFiles::sample(int64_t most) const {
  std::vector<int64_t> chosen;
  for (int64_t row = 0; row < rows(); row += 1 + rows() / most)
    chosen.push_back(row);
  return chosen;
}

uint32_t ImageFiles::fingerprint(uint32_t checksum) const {
  constexpr int64_t mostFilesRead = 1000;
  checksum = extendChecksum(checksum, names);
  for (int64_t row : sample(mostFilesRead))
    checksum = extendChecksum(checksum, contentsOf(row).view());
  return checksum;
}

} // namespace tinyc::run
