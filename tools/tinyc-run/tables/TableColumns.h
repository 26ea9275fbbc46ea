// The rules by which a table's columns go to a model's inputs.

#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/tables/TableOptions.h"

namespace tinyc::run {

struct TableRequest {
  std::span<const Input> inputs;
  /// The input of `NAME=FILE`.
  std::optional<size_t> onlyInput;
  /// By input: whether another source has rows for it.
  const std::vector<bool> &suppliedElsewhere;
  const TableOptions &options;
  /// By input: the columns that it took from an earlier table, and so takes from this one. Those
  /// that it takes now are put here.
  std::map<std::string, std::vector<std::string>> &settledColumns;
};

/// Gives arrays by the index of their input.
std::map<size_t, Array> readTable(const std::string &origin, const Bytes &contents,
                                  const TableRequest &request);

} // namespace tinyc::run
