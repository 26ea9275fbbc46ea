#include "tools/tinyc-run/data/Loader.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/data/Inflate.h"
#include "tools/tinyc-run/data/Split.h"
#include "tools/tinyc-run/data/Standardize.h"
#include "tools/tinyc-run/images/Image.h"
#include "tools/tinyc-run/images/ImageInputs.h"
#include "tools/tinyc-run/images/Resize.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/TableInputs.h"

#include <algorithm>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

/// Without a `.gz` after it.
std::string extensionOf(const std::string &path) {
  fs::path name = lowerCase(fs::path(path).filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

Format recognise(const std::string &path, const Bytes &contents, const TableSettings &tables) {
  std::string extension = extensionOf(path);
  if (isNpy(contents))
    return Format::Npy;
  if (isNpz(contents))
    return Format::Npz;
  if (isSafetensors(contents))
    return Format::Safetensors;
  // A CIFAR batch has no signature, and one that starts with dark pixels can look like IDX.
  if (extension == ".bin" && (isWholeCifarBatch(contents) || !isIdx(contents)))
    return Format::Cifar;
  if (isIdx(contents))
    return Format::Idx;
  if (hasImageSignature(contents.view()))
    return Format::Images;
  if (extension == ".csv" || extension == ".tsv" || looksLikeTable(path, contents, tables))
    return Format::Table;
  fail(path, ": byte 0: the format is unknown: the file starts like no IDX, .npy, .npz or "
             "safetensors file and no table of numbers; for raw bytes use --text");
}

Opened openSource(const Source &source, std::span<const Input> inputs,
                  const TableSettings &tables) {
  Opened opened{bindSource(source, inputs), Format::Images, {}, {}};
  std::error_code ignored;
  if (!source.isText && fs::is_directory(opened.path, ignored))
    return opened;
  opened.contents = readFile(opened.path);
  if (isGzip(opened.contents))
    opened.contents = inflateAll(opened.path, opened.contents, Framing::Gzip);
  if (opened.contents.size() == 0)
    fail(opened.path, ": the file is empty");
  opened.format = source.isText ? Format::Text : recognise(opened.path, opened.contents, tables);
  return opened;
}

/// Decides which inputs each kind of source fills.
class Distributor : Recipients {
public:
  explicit Distributor(const Recipients &recipients) : Recipients(recipients) {}

  void takeArray(Opened &source, const Array &array) const {
    source.parts.emplace(soleInput(source), array);
  }

  void takeText(Opened &source) const {
    size_t input = soleInput(source);
    source.parts.emplace(input, readText(source.path, source.contents, inputs[input].elements()));
  }

  void takeArchive(Opened &source, const Archive &archive) const {
    if (source.input && archive.size() == 1)
      return takeArray(source, archive.begin()->second());
    bool matched = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto tensor = archive.find(inputs[i].name);
      if (tensor == archive.end() || source.input.value_or(i) != i)
        continue;
      matched = true;
      if (inputs[i].needed)
        source.parts.emplace(i, tensor->second());
    }
    if (matched)
      return;
    std::vector<std::string> held;
    for (const auto &[name, read] : archive)
      held.push_back(name);
    fail(source.path, ": no tensor is named ",
         source.input ? quote(inputs[*source.input].name)
                      : "after an input (" + quoteAll(names()) + ")",
         "; the file holds ", quoteAll(held));
  }

  void takeCifar(Opened &source) const {
    auto [image, label] = imageAndLabel(source, *this, [](const Input &input) {
      return input.elements() == CifarBatch::pixelBytes || imageShapeOf(input);
    });
    CifarBatch batch =
        readCifar(source.path, source.contents, image ? inputs[*image].shape : Shape());
    if (image)
      source.parts.emplace(*image, batch.images);
    if (label)
      source.parts.emplace(*label, batch.labels);
  }
};

Dataset assemble(std::span<const Opened> sources, std::span<const Input> inputs,
                 std::string_view option) {
  Dataset dataset;
  dataset.columns.reserve(inputs.size());
  const Column *first = nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Column &column = dataset.columns.emplace_back(Column{inputs[i], {}});
    if (!column.input.needed)
      continue;
    for (const Opened &source : sources) {
      auto part = source.parts.find(i);
      if (part == source.parts.end())
        continue;
      if (const auto *array = std::get_if<Array>(&part->second))
        checkFit(*array, column.input);
      column.parts.push_back(part->second);
    }
    if (column.parts.empty())
      fail("input ", quote(column.input.name), " has no data", sources.empty() ? "" : " in ",
           join(sources, ", ", &Opened::path), "; give it some with ", option, " ",
           column.input.name, "=FILE");
    if (!first)
      first = &column;
    if (column.rows() != first->rows())
      fail(column.origin(), ": has ", counted(column.rows(), "row"), " for input ",
           quote(column.input.name), ", but ", first->origin(), " has ", first->rows(),
           " for input ", quote(first->input.name));
  }
  dataset.rows = first ? first->rows() : 0;
  return dataset;
}

/// Leaves the rows of only those inputs that are needed.
void narrowTo(const std::vector<Input> &inputs, Dataset &dataset) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    dataset.columns[i].input = inputs[i];
    if (!inputs[i].needed)
      dataset.columns[i].parts.clear();
  }
}

} // namespace

Loader::Loader(DataOptions options, Conventions conventions)
    : options(std::move(options)), settled(std::move(conventions)) {
  settled.tables.settings.overrideWith(this->options.tables.settings);
  if (this->options.tables.noStandardize)
    settled.tables.scalings.clear();
}

Dataset Loader::load(const std::vector<Input> &inputs, bool trained) {
  if (trained && options.tables.standardizes(false) && settled.tables.scalings.empty())
    fail("--standardize: the weights record no means and deviations, and those of other rows than "
         "the training rows would give wrong results");
  return read({options.sources, "--data", !trained}, inputs).training;
}

TrainingData Loader::loadForTraining(const std::vector<Input> &trainingInputs,
                                     const std::vector<Input> &evaluationInputs, int64_t seed) {
  if (options.evalSplit == 0) {
    TrainingData data{load(trainingInputs), std::nullopt};
    if (options.evaluates())
      data.evaluation =
          read({options.evalSources, "--eval-data", false}, evaluationInputs).training;
    return data;
  }

  if (!options.evalSources.empty())
    failUsage("--eval-split takes the evaluation rows from --data, so it cannot go with "
              "--eval-data or --eval-text");
  std::vector<Input> inputs = trainingInputs;
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i].needed |= evaluationInputs[i].needed;
  TrainingData data = read({options.sources, "--data", true, options.evalSplit, seed}, inputs);
  narrowTo(trainingInputs, data.training);
  narrowTo(evaluationInputs, *data.evaluation);
  return data;
}

TrainingData Loader::read(const Reading &reading, const std::vector<Input> &inputs) {
  bool standardizes = options.tables.standardizes(!settled.tables.scalings.empty());
  std::vector<Opened> opened = open(reading.sources, {inputs, reading.option});
  // Last: what a table's columns are for depends on the other sources.
  TableInputs tables(opened, inputs, options.tables, settled.tables, reading.isTraining);
  TrainingData data{assemble(opened, inputs, reading.option), std::nullopt};
  data.training.classes = settled.images.classes;

  tables.dropIncomplete(data.training);
  if (reading.split > 0)
    data.evaluation = splitOff(data.training, reading.split, reading.seed);
  tables.fillGaps(data.training);
  if (standardizes && reading.isTraining)
    settleScalings(data.training, settled.tables);
  applyScalings(data.training, settled.tables);
  if (data.evaluation)
    applyScalings(*data.evaluation, settled.tables);
  return data;
}

/// Gives their parts to all sources but tables.
std::vector<Opened> Loader::open(std::span<const Source> sources, const Recipients &recipients) {
  std::span<const Input> inputs = recipients.inputs;
  for (const auto &[name, columns] : options.tables.columns)
    if (std::ranges::find(inputs, name, &Input::name) == inputs.end())
      fail("--columns: the model has no input ", quote(name), "; its inputs are ",
           quoteAll(recipients.names()));

  std::vector<Opened> opened;
  for (const Source &source : sources)
    if (std::optional<size_t> input = bindSource(source, inputs).input;
        !input || inputs[*input].needed)
      opened.push_back(openSource(source, inputs, settled.tables.settings));
  readImages(opened, recipients, options.images, settled.images);

  Distributor distributor(recipients);
  for (Opened &source : opened) {
    switch (source.format) {
    case Format::Idx:
      distributor.takeArray(source, readIdx(source.path, source.contents));
      break;
    case Format::Npy:
      distributor.takeArray(source, readNpy(source.path, source.contents));
      break;
    case Format::Npz:
      distributor.takeArchive(source, readNpz(source.path, source.contents));
      break;
    case Format::Safetensors:
      distributor.takeArchive(source, readSafetensors(source.path, source.contents));
      break;
    case Format::Cifar:
      distributor.takeCifar(source);
      break;
    case Format::Text:
      distributor.takeText(source);
      break;
    case Format::Images:
    case Format::Table:
      break;
    }
  }
  return opened;
}

} // namespace tinyc::run
