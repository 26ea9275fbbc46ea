#pragma once

#include "tools/tinyc-run/commands/Classifier.h"
#include "tools/tinyc-run/data/Dataset.h"

namespace tinyc::run {

class CsvWriter;

/// Predictions as a table: for each row its number or its file, its outputs and its classes.
class Spreadsheet {
public:
  /// Fails if it would be too wide to open. `path` ends in .csv or .tsv.
  Spreadsheet(std::string path, const Library &library, const Conventions &recorded);

  void write(const Dataset &dataset, const Outputs &outputs) const;

private:
  std::vector<std::string> nameVerdicts() const;
  std::string nameElement(const tinyc_tensor &output, int64_t element) const;
  std::vector<std::string> nameColumns(const std::string &first) const;
  void writeResults(CsvWriter &writer, const Outputs &outputs, int64_t row) const;

  std::string path;
  const Library &library;
  std::vector<Classifier> classifiers;
};

} // namespace tinyc::run
