#include "tools/tinyc-run/commands/Spreadsheet.h"

#include "tools/tinyc-run/tables/CsvWriter.h"

#include <algorithm>
#include <set>

namespace tinyc::run {

/// Excel's and LibreOffice's limit.
constexpr int64_t mostColumns = 16384;

Spreadsheet::Spreadsheet(std::string path, const Library &library, const Conventions &recorded)
    : path(std::move(path)), library(library), classifiers(findClassifiers(library, recorded)) {
  int64_t columns = 1;
  for (const tinyc_tensor *output : library.outputs())
    columns += elementsOf(shapeOf(*output));
  for (const Classifier &classifier : classifiers)
    columns += classifier.positions() * (classifier.scores ? 2 : 1);
  if (columns > mostColumns)
    fail(this->path, ": would have ", columns, " columns, and a spreadsheet opens at most ",
         mostColumns, "; write a .safetensors file");
}

std::vector<std::string> Spreadsheet::nameVerdicts() const {
  std::vector<std::string> names;
  for (const Classifier &classifier : classifiers) {
    std::string prefix = classifiers.size() > 1 ? classifier.title + "." : "";
    for (int64_t position = 0; position < classifier.positions(); ++position) {
      std::string suffix = classifier.positions() > 1 ? concat("[", position, "]") : "";
      names.push_back(concat(prefix, "class", suffix));
      if (classifier.scores)
        names.push_back(concat(prefix, "probability", suffix));
    }
  }
  return names;
}

std::string Spreadsheet::nameElement(const tinyc_tensor &output, int64_t element) const {
  int64_t elements = elementsOf(shapeOf(output));
  if (elements == 1)
    return output.name;
  ClassFacts facts = classFactsOf(output);
  if (facts.axis >= 0 && facts.classes == elements)
    for (const Classifier &classifier : classifiers)
      if (classifier.scores == &output ||
          (facts.labelInput >= 0 && classifier.title == library.inputs()[facts.labelInput]->name))
        return concat(output.name, "[", classifier.nameOf(element), "]");
  return concat(output.name, "[", element, "]");
}

std::vector<std::string> Spreadsheet::nameColumns(const std::string &first) const {
  const std::vector<std::string> verdicts = nameVerdicts();
  std::set<std::string> taken(verdicts.begin(), verdicts.end());
  taken.insert(first);
  std::vector<std::string> names = {first};
  for (const tinyc_tensor *output : library.outputs())
    for (int64_t element = 0; element < elementsOf(shapeOf(*output)); ++element) {
      std::string name = nameElement(*output, element);
      names.push_back(taken.contains(name) ? "output." + name : name);
    }
  names.insert(names.end(), verdicts.begin(), verdicts.end());
  return names;
}

void Spreadsheet::writeResults(CsvWriter &writer, const Outputs &outputs, int64_t row) const {
  auto format = [](Number number) {
    const auto *real = std::get_if<double>(&number);
    if (real && std::isnan(*real))
      return std::string("nan");
    return real ? concat(static_cast<float>(*real)) : concat(std::get<int64_t>(number));
  };
  for (const tinyc_tensor *output : library.outputs())
    for (int64_t element = 0, count = elementsOf(shapeOf(*output)); element < count; ++element)
      writer.addNumber(format(elementOf(outputs, *output, row, element)));
  for (const Classifier &classifier : classifiers)
    for (int64_t position = 0, count = classifier.positions(); position < count; ++position) {
      auto [number, probability] = classifier.judge(outputs, row, position);
      writer.addText(number ? classifier.nameOf(*number) : "");
      if (classifier.scores)
        writer.addNumber(probability ? format(*probability) : "");
    }
}

void Spreadsheet::write(const Dataset &dataset, const Outputs &outputs) const {
  const Column *pictures = dataset.pictures();
  auto fileOf = [&](int64_t row) {
    return pictures ? pictures->fileOf(dataset.sourceRow(row)) : std::nullopt;
  };
  const std::vector<std::string> header = nameColumns(pictures ? "file" : "row");
  bool isAllAscii = std::ranges::all_of(header, isAscii);
  for (const Classifier &classifier : classifiers)
    isAllAscii &= std::ranges::all_of(classifier.classNames, isAscii);
  for (int64_t row = 0; row < dataset.rows; ++row)
    isAllAscii &= isAscii(fileOf(row).value_or(""));

  writeWholeFile(path, [&](File &file) {
    CsvWriter writer(file, *delimiterForName(path), isAllAscii);
    for (const std::string &name : header)
      writer.addText(name);
    writer.endRow();
    // Outputs that depend on no input make one row.
    for (int64_t row = 0; row < std::max<int64_t>(dataset.rows, 1); ++row) {
      writer.addText(fileOf(row).value_or(concat(dataset.sourceRow(row))));
      writeResults(writer, outputs, row);
      writer.endRow();
    }
    writer.flush();
  });
}

} // namespace tinyc::run
