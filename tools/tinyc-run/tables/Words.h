// Which columns hold words, and which words.

#pragma once

#include "tools/tinyc-run/tables/TableColumns.h"

namespace tinyc::run {

/// Whether a row that begins with this word is likely to sum up the others.
bool isWordForTotals(std::string_view cell);

/// Whether `--categories` names the column, or its input.
bool isNamedAsCategories(std::string_view column, const Input &input, const TableOptions &options);

/// A rule for each column of an input, from its cells in all the tables. The shares must have as
/// many columns each.
ColumnRules findWords(std::span<const Share> shares, const Input &input,
                      const TableOptions &options);

/// Fails unless the columns fill the input, and labels have a word for each of its classes.
void checkRulesFit(const ColumnRules &rules, const Share &share, const Input &input);

} // namespace tinyc::run
