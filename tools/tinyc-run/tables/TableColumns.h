// The rules by which a table's columns go to a model's inputs.

#pragma once

#include "tools/tinyc-run/tables/Table.h"

namespace tinyc::run {

struct TableRequest {
  std::span<const Input> inputs;
  /// The input of `NAME=FILE`.
  std::optional<size_t> onlyInput;
  /// By input: whether another source has rows for it.
  const std::vector<bool> &suppliedElsewhere;
  const TableOptions &options;
  /// An input takes the columns that it took from an earlier table. Those that it takes now are
  /// put here.
  TableConventions &settled;
  /// Whether the weights are yet to be trained on these rows.
  bool isTraining;
};

/// Places in a table's rows.
using Columns = std::vector<size_t>;

/// Gives the columns by the index of their input.
std::map<size_t, Columns> assignColumns(const Table &table, const TableRequest &request);

/// The columns that one input takes from one table.
struct Share {
  const Table *table;
  Columns columns;
};

} // namespace tinyc::run
