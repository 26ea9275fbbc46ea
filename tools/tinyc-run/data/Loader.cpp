#include "tools/tinyc-run/data/Loader.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/data/Inflate.h"
#include "tools/tinyc-run/images/Resize.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Table.h"
#include "tools/tinyc-run/tables/TableColumns.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

enum class Format : uint8_t { Idx, Npy, Npz, Safetensors, Cifar, Table, Text, Folder };

/// Without a `.gz` after it.
std::string extensionOf(const std::string &path) {
  fs::path name = lowerCase(fs::path(path).filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

Format recognise(const std::string &path, const Bytes &contents) {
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
    fail(path, ": is a single image; give a folder of them");
  if (extension == ".csv" || extension == ".tsv" || looksLikeTable(path, contents))
    return Format::Table;
  fail(path, ": byte 0: the format is unknown: the file starts like no IDX, .npy, .npz or "
             "safetensors file and no table of numbers; for raw bytes use --text");
}

/// One source, opened, and what it gives.
struct Opened : Binding {
  Format format = Format::Folder;
  Bytes contents;
  /// By the index of their input.
  std::map<size_t, Part> parts;
};

Opened openSource(const Source &source, std::span<const Input> inputs) {
  Opened opened{bindSource(source, inputs), Format::Folder, {}, {}};
  std::error_code ignored;
  if (!source.isText && fs::is_directory(opened.path, ignored))
    return opened;
  opened.contents = readFile(opened.path);
  if (isGzip(opened.contents))
    opened.contents = inflateAll(opened.path, opened.contents, Framing::Gzip);
  if (opened.contents.size() == 0)
    fail(opened.path, ": the file is empty");
  opened.format = source.isText ? Format::Text : recognise(opened.path, opened.contents);
  return opened;
}

std::vector<std::string> namesOf(std::span<const Input> inputs) {
  std::vector<std::string> names;
  for (const Input &input : inputs)
    names.push_back(input.name);
  return names;
}

/// Decides which inputs each kind of source fills.
class Distributor {
public:
  Distributor(std::span<const Input> inputs, std::string_view option)
      : inputs(inputs), option(option) {}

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
                      : "after an input (" + quoteAll(namesOf(inputs)) + ")",
         "; the file holds ", quoteAll(held));
  }

  void takeCifar(Opened &source) const {
    auto [image, label] = imageAndLabel(source, [](const Input &input) {
      return input.elements() == CifarBatch::pixelBytes || imageShapeOf(input);
    });
    CifarBatch batch =
        readCifar(source.path, source.contents, image ? inputs[*image].shape : Shape());
    if (image)
      source.parts.emplace(*image, batch.images);
    if (label)
      source.parts.emplace(*label, batch.labels);
  }

  void takeFolder(Opened &source, const std::vector<std::string> &classes) const {
    auto [image, label] =
        imageAndLabel(source, [](const Input &input) { return imageShapeOf(input).has_value(); });
    // Where no label is read, the sub-folders may have any names.
    auto folder = std::make_shared<const ImageFolder>(source.path,
                                                      label ? classes : listClasses(source.path));
    if (image)
      source.parts.emplace(*image, folder);
    if (label && folder->hasLabels())
      source.parts.emplace(*label, folder->labels());
  }

private:
  template <typename Predicate>
  std::vector<size_t> neededInputs(Predicate fits) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < inputs.size(); ++i)
      if (inputs[i].needed && fits(inputs[i]))
        found.push_back(i);
    return found;
  }

  [[noreturn]] void failUnnamed(const Opened &source) const {
    fail(source.path, ": say which input this is for, as in ", option, " NAME=", source.path,
         "; the inputs are ", quoteAll(namesOf(inputs)));
  }

  size_t soleInput(const Opened &source) const {
    if (source.input)
      return *source.input;
    std::vector<size_t> needed = neededInputs([](const Input &) { return true; });
    if (needed.size() != 1)
      failUnnamed(source);
    return needed.front();
  }

  std::pair<std::optional<size_t>, std::optional<size_t>>
  imageAndLabel(const Opened &source, bool (*isImage)(const Input &)) const {
    auto isScalar = [](const Input &input) { return input.elements() == 1; };
    if (source.input && isScalar(inputs[*source.input]))
      return {std::nullopt, source.input};
    std::vector<size_t> images = neededInputs([&](const Input &input) {
      return isImage(input) && (!source.input || &input == &inputs[*source.input]);
    });
    if (images.empty())
      fail(source.path,
           ": holds images, which need an input with rows of [C, H, W], [H, W, C] or "
           "[H, W], C being 1 or 3; the inputs' rows are ",
           join(inputs, ", ", [](const Input &input) {
             return concat(quote(input.name), " ", formatShape(input.shape));
           }));
    if (source.input)
      return {source.input, std::nullopt};

    std::vector<size_t> labels = neededInputs(isScalar);
    if (labels.size() > 1)
      std::erase_if(labels, [&](size_t i) { return inputs[i].type == Scalar::F32; });
    if (images.size() > 1 || labels.size() > 1)
      failUnnamed(source);
    return {images.front(), labels.empty() ? std::nullopt : std::optional(labels.front())};
  }

  std::span<const Input> inputs;
  std::string_view option;
};

/// The classes of all the folders together.
std::vector<std::string> listAllClasses(std::span<const Opened> sources) {
  std::vector<std::string> classes;
  for (const Opened &source : sources)
    if (source.format == Format::Folder)
      std::ranges::copy(listClasses(source.path), std::back_inserter(classes));
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  return classes;
}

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

} // namespace

Binding bindSource(const Source &source, std::span<const Input> inputs) {
  const std::string &argument = source.argument;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!argument.starts_with(inputs[i].name + "="))
      continue;
    std::string path = argument.substr(inputs[i].name.size() + 1);
    if (path.empty())
      failUsage(quote(argument), " names no file");
    // Most shells expand a tilde only at the start of a word.
    if (const char *home = std::getenv("HOME"); home && path.starts_with("~/"))
      path.replace(0, 1, home);
    return {i, path};
  }
  std::error_code ignored;
  size_t equals = argument.find('=');
  if (equals < argument.find('/') && !fs::exists(argument, ignored))
    fail(argument, ": the model has no input ", quote(argument.substr(0, equals)),
         "; its inputs are ", quoteAll(namesOf(inputs)));
  return {std::nullopt, argument};
}

Dataset Loader::load(std::span<const Source> sources, const std::vector<Input> &inputs,
                     std::string_view option) {
  for (const auto &[name, columns] : options.columns)
    if (std::ranges::find(inputs, name, &Input::name) == inputs.end())
      fail("--columns: the model has no input ", quote(name), "; its inputs are ",
           quoteAll(namesOf(inputs)));

  std::vector<Opened> opened;
  for (const Source &source : sources)
    if (std::optional<size_t> input = bindSource(source, inputs).input;
        !input || inputs[*input].needed)
      opened.push_back(openSource(source, inputs));
  if (settled.classes.empty())
    settled.classes = listAllClasses(opened);

  Distributor distributor(inputs, option);
  std::vector<bool> suppliedElsewhere(inputs.size());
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
    case Format::Folder:
      distributor.takeFolder(source, settled.classes);
      break;
    case Format::Table: // Last: what its columns are for depends on the other sources.
      break;
    }
    if (source.input)
      suppliedElsewhere[*source.input] = true;
    for (const auto &[input, part] : source.parts)
      suppliedElsewhere[input] = true;
  }
  for (Opened &source : opened)
    if (source.format == Format::Table)
      for (auto &[input, array] :
           readTable(source.path, source.contents,
                     {inputs, source.input, suppliedElsewhere, options, settled.columns}))
        source.parts.emplace(input, std::move(array));

  Dataset dataset = assemble(opened, inputs, option);
  dataset.classes = settled.classes;
  return dataset;
}

} // namespace tinyc::run
