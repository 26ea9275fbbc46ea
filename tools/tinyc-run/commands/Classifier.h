#pragma once

#include "tools/tinyc-run/Library.h"

namespace tinyc::run {

/// A library's outputs for all rows, by name.
using Outputs = std::map<std::string, Array>;

/// One element of an output's share of a row.
Number elementOf(const Outputs &outputs, const tinyc_tensor &output, int64_t row, int64_t element);

/// The outputs that predict one input's labels.
struct Classifier {
  /// A class and its probability; neither if the scores are NaN.
  struct Verdict {
    std::optional<int64_t> number;
    std::optional<double> probability;
  };

  /// How many things it classifies in a row, such as the tokens of a text.
  int64_t positions() const;
  Verdict judge(const Outputs &outputs, int64_t row, int64_t position) const;
  /// The class's name, or else its number.
  std::string nameOf(int64_t number) const;

  /// The label input's name, or else the output's.
  std::string title;
  /// One of them may be null. Where the model chooses the class itself, its choice stands.
  const tinyc_tensor *scores = nullptr, *choice = nullptr;
  std::vector<std::string> classNames;
};

/// With the names of the classes that the weights record.
std::vector<Classifier> findClassifiers(const Library &library, const Conventions &recorded);

} // namespace tinyc::run
