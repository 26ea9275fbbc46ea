#pragma once

#include "tools/tinyc-run/data/Opened.h"
#include "tools/tinyc-run/tables/Cells.h"

#include <deque>

namespace tinyc::run {

/// The tables among the sources of one option, such as `--data`. They are read together, since a
/// word's number depends on all of them.
class TableInputs {
public:
  /// Gives their parts to the sources that are tables, once all others have theirs. `settled` must
  /// already have the options' settings. `isTraining` is false if the weights know other rows.
  TableInputs(std::span<Opened> sources, std::span<const Input> inputs, const TableOptions &options,
              TableConventions &settled, bool isTraining);

  /// Leaves out the rows whose gaps are not to be filled, from every input.
  void dropIncomplete(Dataset &dataset) const;
  /// Fills the other gaps. Where no values are settled for that, the rows of `training` do so.
  void fillGaps(const Dataset &training);

private:
  /// One table's rows for one input.
  struct Block {
    Opened *source;
    Share share;
    std::unique_ptr<Cells> cells = nullptr;
    /// Among all the rows of the input.
    int64_t firstRow = 0;
  };

  void openTables();
  void checkCategoriesExist() const;
  const ColumnRules &settleRules(const Input &input, std::span<const Share> shares);
  void readCells();
  void placeBlocks();
  bool isFilled(const Input &input) const;
  void settleFills(size_t input, const Dataset &training);

  std::span<Opened> sources;
  std::span<const Input> inputs;
  const TableOptions &options;
  TableConventions &settled;
  bool isTraining;

  std::deque<Table> tables;
  /// By the index of their input, in the order of the sources.
  std::map<size_t, std::vector<Block>> blocks;
};

} // namespace tinyc::run
