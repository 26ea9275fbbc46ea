#pragma once

#include "tools/tinyc-run/data/Array.h"

namespace tinyc::run {

/// The names of a folder's sub-folders, apart from hidden ones, in byte order.
std::vector<std::string> listClasses(const std::string &root);

/// The list of the images in a folder with one sub-folder per class. Its rows take the classes in
/// turn. A folder without sub-folders has images and no labels, and so has a single file.
class ImageFiles {
public:
  /// A class's number is its place in `classes`, which is sorted. Without that list the
  /// sub-folders are not classes, and images may lie beside them.
  static ImageFiles inFolder(std::string root, const std::vector<std::string> *classes);
  /// It keeps the contents, since a pipe can be read only once.
  static ImageFiles single(std::string path, Bytes contents);

  /// These rows, in this order.
  ImageFiles select(std::span<const int64_t> rows) const;

  const std::string &root() const { return rootPath; }
  bool isSingle() const { return contents.size() > 0; }
  int64_t rows() const { return std::ssize(entries); }
  /// Relative to the root.
  std::string_view nameOf(int64_t row) const { return &names[entries[row].nameOffset]; }
  std::string pathOf(int64_t row) const;
  Bytes contentsOf(int64_t row) const { return isSingle() ? contents : readFile(pathOf(row)); }

  bool hasLabels() const { return labelled; }
  Array labels() const;
  /// At most so many rows, evenly spread.
  std::vector<int64_t> sample(int64_t most) const;
  /// Extends a checksum by the files' names, and by the contents of a sample of them.
  uint32_t fingerprint(uint32_t checksum) const;

private:
  struct Entry {
    size_t nameOffset;
    /// Its place within its class.
    int32_t turn;
    int32_t label;
  };

  explicit ImageFiles(std::string root) : rootPath(std::move(root)) {}
  void add(std::string_view name, int32_t turn, int32_t label);

  std::string rootPath;
  Bytes contents;
  bool labelled = false;
  /// Each ends in a NUL. One string, because there can be millions.
  std::string names;
  std::vector<Entry> entries;
};

} // namespace tinyc::run
