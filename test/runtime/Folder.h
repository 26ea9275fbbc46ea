#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace tinyc::test {

/// A temporary folder.
class Folder {
public:
  Folder() { EXPECT_TRUE(mkdtemp(path.data())); }
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  std::string operator/(const std::string &name) const { return path + "/" + name; }

  /// Returns the file's path.
  std::string write(const std::string &name, const std::string &contents) const {
    std::ofstream(*this / name, std::ios::binary) << contents;
    return *this / name;
  }

  std::string read(const std::string &name) const {
    std::ostringstream contents;
    contents << std::ifstream(*this / name, std::ios::binary).rdbuf();
    return contents.str();
  }

  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto &entry : std::filesystem::directory_iterator(path))
      found.insert(entry.path().filename());
    return found;
  }

private:
  std::string path = testing::TempDir() + "tinyc-XXXXXX";
};

} // namespace tinyc::test
