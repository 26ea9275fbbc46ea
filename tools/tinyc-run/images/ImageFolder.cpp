#include "tools/tinyc-run/images/ImageFolder.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/images/Resize.h"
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
  std::string extension = lowerCase(entry.path().extension().string());
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".png")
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

ImageFolder::ImageFolder(std::string root, const std::vector<std::string> &classes, Resize resize)
    : folder(std::move(root)), resize(resize) {
  Scanner scanner{folder, {}};
  std::vector<std::string> present = listClasses(folder), empty;
  std::vector<std::string> loose = scanner.images("", /*nested=*/false);
  labelled = !present.empty();
  if (!labelled)
    add(loose, 0);
  for (const std::string &name : present) {
    std::vector<std::string> files = scanner.images(name + "/", /*nested=*/true);
    auto known = std::ranges::lower_bound(classes, name);
    if (files.empty())
      empty.push_back(name);
    else if (known == classes.end() || *known != name)
      fail(folder, ": the class ", quote(name), " is not in the training data, which has ",
           quoteAll(classes), "; to fine-tune on other classes, train with --load-partial");
    add(files, static_cast<int32_t>(known - classes.begin()));
  }
  if (entries.empty())
    fail(folder, ": holds no JPEG or PNG images");
  std::ranges::stable_sort(entries, {}, &Entry::turn);

  std::ranges::sort(scanner.strays);
  if (!scanner.strays.empty())
    warn(folder, ": left out, being neither JPEG nor PNG: ", quoteAll(scanner.strays));
  if (labelled && !loose.empty())
    warn(folder, ": left out, being in no class's folder: ", quoteAll(loose));
  if (!empty.empty())
    warn(folder, ": counted as classes, though they hold no images: ", quoteAll(empty));
}

void ImageFolder::add(const std::vector<std::string> &files, int32_t label) {
  int32_t turn = 0;
  for (const std::string &file : files) {
    entries.push_back({names.size(), turn++, label});
    names.append(file.c_str(), file.size() + 1);
  }
}

std::string ImageFolder::pathOf(int64_t row) const { return fs::path(folder) / nameOf(row); }

Array ImageFolder::labels() const {
  Bytes bytes = makeBytes(entries.size() * sizeof(int32_t), [&](char *destination) {
    std::ranges::transform(entries, reinterpret_cast<int32_t *>(destination), &Entry::label);
  });
  return Array::dense(folder, Scalar::I32, {rows()}, bytes);
}

uint32_t ImageFolder::fingerprint(uint32_t checksum) const {
  constexpr int64_t mostFilesRead = 1000;
  checksum = extendChecksum(checksum, names);
  for (int64_t row = 0; row < rows(); row += 1 + rows() / mostFilesRead)
    checksum = extendChecksum(checksum, readFile(pathOf(row)).view());
  return checksum;
}

void ImageFolder::read(int64_t row, const Input &input, Random *augmentation,
                       char *destination) const {
  ImageShape shape = *imageShapeOf(input);
  std::vector<uint8_t> pixels = fitImage(decode(row), shape, resize, augmentation);
  if (input.type == Scalar::U8) {
    std::ranges::copy(pixels, destination);
    return;
  }
  for (uint8_t value : pixels) {
    if (!storeNumber(int64_t{value}, input.type, destination))
      fail(pathOf(row), ": the pixel value ", value, " does not convert to ",
           run::nameOf(input.type), ", the type of input ", quote(input.name));
    destination += sizeOf(input.type);
  }
}

Image ImageFolder::decode(int64_t row) const {
  std::string path = pathOf(row);
  return decodeImage(concat(path, ": row ", row), readFile(path));
}

} // namespace tinyc::run
