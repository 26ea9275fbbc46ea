#include "tools/tinyc-run/images/ImageInputs.h"

#include "tools/tinyc-run/images/Resize.h"

#include <algorithm>

namespace tinyc::run {

/// The classes of all the folders together.
static std::vector<std::string> listAllClasses(std::span<const Opened> sources) {
  std::vector<std::string> classes;
  for (const Opened &source : sources)
    if (source.format == Format::Images)
      std::ranges::copy(listClasses(source.path), std::back_inserter(classes));
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  return classes;
}

std::pair<std::optional<size_t>, std::optional<size_t>>
imageAndLabel(const Binding &source, const Recipients &recipients, bool (*isImage)(const Input &)) {
  std::span<const Input> inputs = recipients.inputs;
  auto isScalar = [](const Input &input) { return input.elements() == 1; };
  if (source.input && isScalar(inputs[*source.input]))
    return {std::nullopt, source.input};
  std::vector<size_t> images = recipients.needed([&](const Input &input) {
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

  std::vector<size_t> labels = recipients.needed(isScalar);
  if (labels.size() > 1)
    std::erase_if(labels, [&](size_t i) { return inputs[i].type == Scalar::F32; });
  if (images.size() > 1 || labels.size() > 1)
    recipients.failUnnamed(source);
  return {images.front(), labels.empty() ? std::nullopt : std::optional(labels.front())};
}

void readImages(std::span<Opened> sources, const Recipients &recipients,
                const ImageOptions &options, ImageConventions &settled) {
  if (settled.classes.empty())
    settled.classes = listAllClasses(sources);
  for (Opened &source : sources) {
    if (source.format != Format::Images)
      continue;
    auto [image, label] = imageAndLabel(
        source, recipients, [](const Input &input) { return imageShapeOf(input).has_value(); });
    // Where no label is read, the sub-folders may have any names.
    auto folder = std::make_shared<const ImageFolder>(
        source.path, label ? settled.classes : listClasses(source.path), options.resize);
    if (image)
      source.parts.emplace(*image, folder);
    if (label && folder->hasLabels())
      source.parts.emplace(*label, folder->labels());
  }
}

} // namespace tinyc::run
