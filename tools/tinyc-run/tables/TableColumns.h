// The rules by which a table's columns go to a model's inputs.

#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/data/Sources.h"

namespace tinyc::run {

struct TableRequest {
  std::span<const Input> inputs;
  /// The input of `NAME=FILE`.
  std::optional<size_t> onlyInput;
  /// By input: whether another source has rows for it.
  const std::vector<bool> &suppliedElsewhere;
  const ReadOptions &options;
  /// By input: the columns that were left over for it in the first table. A later table with the
  /// same ones is read in that order.
  std::map<std::string, std::vector<std::string>> &leftoverColumns;
};

/// Gives arrays by the index of their input.
std::map<size_t, Array> readTable(const std::string &origin, const Bytes &contents,
                                  const TableRequest &request);

} // namespace tinyc::run
