#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/ImageFolder.h"

#include <variant>

namespace tinyc::run {

using Images = std::shared_ptr<const ImageFolder>;
/// The rows that one file or folder gives one input.
using Part = std::variant<Array, Images>;

int64_t rowsOf(const Part &part);

/// All the rows that the sources have for one input.
struct Column {
  Input input;
  /// To be joined in this order. There are none if the input is not needed.
  std::vector<Part> parts;
  /// Only for an f32 input that is not streamed.
  std::optional<Scaling> scaling = std::nullopt;

  int64_t rows() const;
  /// The parts' names, for messages.
  std::string origin() const;
  /// The part that has a row, and the row's number in it.
  std::pair<const Part *, int64_t> locate(int64_t row) const;
  /// For messages: a row's file, with its number or its line there.
  std::string place(int64_t row) const;
  /// The name of a row's picture, if it is one.
  std::optional<std::string> fileOf(int64_t row) const;
  bool isStreamed() const;

  /// Writes one row in the input's type, on any thread. `augmentation` is null outside training.
  void read(int64_t row, Random *augmentation, char *destination) const;
  /// For a column that is not streamed.
  std::vector<double> readUnscaled(int64_t row) const;
};

/// The rows that a command uses, which may be only some of its columns'.
struct Dataset {
  /// Makes these the rows. They are in rising order.
  void select(std::vector<int64_t> sourceRows);
  /// A row's number in the columns.
  int64_t sourceRow(int64_t row) const { return selection ? (*selection)[row] : row; }
  /// For messages: where the first input has a row from.
  std::string place(int64_t row) const;
  /// The first column that has pictures, or null.
  const Column *pictures() const;
  /// The rows of a column that is not streamed, dense and in the input's type: the mapped file
  /// itself if it holds just that.
  Bytes joined(const Column &column) const;

  /// One for each input of the model.
  std::vector<Column> columns;
  /// 0 if no input is needed.
  int64_t rows = 0;
  /// Absent if all rows are used.
  std::optional<std::vector<int64_t>> selection;
  /// The names of the image folders' classes, by number.
  std::vector<std::string> classes;
};

} // namespace tinyc::run
