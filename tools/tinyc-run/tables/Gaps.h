// What marks a missing cell.

#pragma once

#include "tools/tinyc-run/tables/TableOptions.h"

namespace tinyc::run {

/// Whether the cell is empty, or has one of the usual marks of a missing number.
bool isUsualGap(std::string_view cell);

/// An empty cell is always a gap. So are the marks of `--missing-marks`, or else the usual ones.
bool isGapAmongNumbers(std::string_view cell, const TableSettings &settings);
/// Likewise, except for marks that may well be words, such as `none`.
bool isGapAmongWords(std::string_view cell, const TableSettings &settings);

} // namespace tinyc::run
