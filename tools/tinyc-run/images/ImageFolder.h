#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/Image.h"

namespace tinyc::run {

/// The names of a folder's sub-folders, apart from hidden ones, in byte order.
std::vector<std::string> listClasses(const std::string &root);

/// The list of the images in a folder with one sub-folder per class. Its rows take the classes in
/// turn. A folder without sub-folders has images and no labels.
class ImageFolder {
public:
  /// A class's number is its place in `classes`, which is sorted.
  ImageFolder(std::string root, const std::vector<std::string> &classes);

  const std::string &root() const { return folder; }
  int64_t rows() const { return std::ssize(entries); }
  /// Relative to the root.
  std::string_view nameOf(int64_t row) const { return &names[entries[row].nameOffset]; }
  std::string pathOf(int64_t row) const;

  bool hasLabels() const { return labelled; }
  Array labels() const;
  /// May be called on any thread.
  Image decode(int64_t row) const;

private:
  struct Entry {
    size_t nameOffset;
    /// Its place within its class.
    int32_t turn;
    int32_t label;
  };

  void add(const std::vector<std::string> &files, int32_t label);

  std::string folder;
  bool labelled = false;
  /// Each ends in a NUL. One string, because there can be millions.
  std::string names;
  std::vector<Entry> entries;
};

} // namespace tinyc::run
