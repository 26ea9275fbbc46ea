#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/Image.h"
#include "tools/tinyc-run/images/ImageOptions.h"
#include "tools/tinyc-run/support/Random.h"

namespace tinyc::run {

/// The names of a folder's sub-folders, apart from hidden ones, in byte order.
std::vector<std::string> listClasses(const std::string &root);

/// The list of the images in a folder with one sub-folder per class. Its rows take the classes in
/// turn. A folder without sub-folders has images and no labels.
class ImageFolder {
public:
  /// A class's number is its place in `classes`, which is sorted.
  ImageFolder(std::string root, const std::vector<std::string> &classes, Resize resize);

  const std::string &root() const { return folder; }
  int64_t rows() const { return std::ssize(entries); }
  /// Relative to the root.
  std::string_view nameOf(int64_t row) const { return &names[entries[row].nameOffset]; }
  std::string pathOf(int64_t row) const;

  bool hasLabels() const { return labelled; }
  Array labels() const;
  /// Extends a checksum by the files' names, and by the contents of a sample of them.
  uint32_t fingerprint(uint32_t checksum) const;
  /// Writes one row of an input, on any thread. `augmentation` is null outside training.
  void read(int64_t row, const Input &input, Random *augmentation, char *destination) const;

private:
  struct Entry {
    size_t nameOffset;
    /// Its place within its class.
    int32_t turn;
    int32_t label;
  };

  Image decode(int64_t row) const;
  void add(const std::vector<std::string> &files, int32_t label);

  std::string folder;
  Resize resize;
  bool labelled = false;
  /// Each ends in a NUL. One string, because there can be millions.
  std::string names;
  std::vector<Entry> entries;
};

} // namespace tinyc::run
