#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/tables/Number.h"
#include "tools/tinyc-run/tables/TableOptions.h"

namespace tinyc::run {

/// How the cells of one column become numbers.
struct ColumnRule {
  std::optional<int64_t> numberOf(std::string_view word) const;
  /// Whether each word has an element of `input` to itself, rather than a number.
  bool isOneHot(const Input &input) const {
    return !words.empty() && input.type == Scalar::F32 && input.classes == 0;
  }
  /// The elements of `input` that the column fills.
  int64_t width(const Input &input) const { return isOneHot(input) ? std::ssize(words) : 1; }

  /// In byte order; none for a column of numbers.
  std::vector<std::string> words;
  /// What stands in for a missing cell: a number, or that of a word.
  std::optional<Number> fill;
  bool isLabel = false;
};

using ColumnRules = std::vector<ColumnRule>;

int64_t widthOf(const ColumnRules &rules, const Input &input);

/// What the first tables that a model was trained on settled, and later ones must follow.
struct TableConventions {
  /// Adds what is settled to an object that the pictures' conventions share.
  void write(Json &object) const;
  static TableConventions read(const Json &object);

  /// Leaves it to the next rows how an input's cells become numbers.
  void forgetCells(const std::string &input);
  void forgetLabelWords();
  /// Forgets what was settled for an input of this name and another size.
  void forgetIfUnfit(const Input &input);

  TableSettings settings;
  /// By input: the names of the columns that it takes, in order.
  std::map<std::string, std::vector<std::string>> columns;
  /// By input: one for each of its columns.
  std::map<std::string, ColumnRules> rules;
  /// For the inputs that are standardised.
  std::map<std::string, Scaling> scalings;
};

} // namespace tinyc::run
