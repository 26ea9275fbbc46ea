// What the command line says about data.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tinyc::run {

struct Source {
  /// `FILE` or `NAME=FILE`. Which one depends on the model's inputs, as a path may hold a `=`.
  std::string argument;
  bool isText = false;
};

enum class Resize : uint8_t { Stretch, ImageNet };

struct ReadOptions {
  Resize resize = Resize::Stretch;
  /// A table's columns, by input.
  std::map<std::string, std::vector<std::string>> columns;
  /// A table's; 0 to detect them.
  char delimiter = 0, decimalMark = 0;
};

/// What the first files that a model was trained on settled, and later ones must follow.
struct Conventions {
  /// The names of the image folders' classes, by number.
  std::vector<std::string> classes;
  /// By input: the names of the columns that it takes from a table, in order.
  std::map<std::string, std::vector<std::string>> columns;
};

} // namespace tinyc::run
