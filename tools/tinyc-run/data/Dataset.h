#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/ImageFolder.h"

#include <variant>

namespace tinyc::run {

using Images = std::shared_ptr<const ImageFolder>;
/// The rows that one file or folder gives one input.
using Part = std::variant<Array, Images>;

int64_t rowsOf(const Part &part);

/// All the rows of one input.
struct Column {
  Input input;
  /// To be joined in this order. There are none if the input is not needed.
  std::vector<Part> parts;

  int64_t rows() const;
  /// The parts' names, for messages.
  std::string origin() const;
  bool isStreamed() const;
  /// The rows of a column that is not streamed, dense and in the input's type: the mapped file
  /// itself if it holds just that.
  Bytes joined() const;
};

struct Dataset {
  /// One for each input of the model.
  std::vector<Column> columns;
  /// 0 if no input is needed.
  int64_t rows = 0;
  /// The names of the image folders' classes, by number.
  std::vector<std::string> classes;
};

} // namespace tinyc::run
