#include "tools/tinyc-run/images/ImageInputs.h"

#include "tools/tinyc-run/images/Mask.h"
#include "tools/tinyc-run/images/Pairing.h"
#include "tools/tinyc-run/images/Resize.h"
#include "tools/tinyc-run/images/Survey.h"
#include "tools/tinyc-run/support/File.h"

#include <algorithm>
#include <set>

namespace tinyc::run {
namespace {

bool holdsImages(const Input &input) { return imageShapeOf(input).has_value(); }

/// A source of images, and the inputs that it fills.
struct Route {
  Opened *source;
  std::optional<size_t> image, label;

  bool isFolder() const { return source->contents.size() == 0; }
};

/// A source without a name is for the input of images that no other source names.
std::vector<Route> findRoutes(std::span<Opened> sources, const Recipients &recipients) {
  std::vector<Input> unnamed(recipients.inputs.begin(), recipients.inputs.end());
  for (const Opened &source : sources)
    if (source.input && holdsImages(unnamed[*source.input]))
      unnamed[*source.input].needed = false;
  Recipients rest = recipients;
  rest.inputs = unnamed;

  std::vector<Route> routes;
  for (Opened &source : sources)
    if (source.format == Format::Images) {
      bool takesRest = !source.input && !rest.needed(holdsImages).empty();
      auto [image, label] = imageAndLabel(source, takesRest ? rest : recipients, holdsImages);
      routes.push_back({&source, image, label});
    }
  return routes;
}

/// Numbers the sub-folders of all the folders together, unless training has done so.
void settleClasses(std::span<const Route> routes, const Recipients &recipients,
                   ImageConventions &settled) {
  if (!settled.classes.empty())
    return;
  auto labelled = std::ranges::find_if(
      routes, [](const Route &route) { return route.label && route.isFolder(); });
  bool readsLabels = labelled != routes.end();
  std::set<std::string> names;
  for (const Route &route : routes)
    if (route.isFolder() &&
        (readsLabels ? route.label.has_value() : route.image == routes[0].image))
      for (std::string &name : listClasses(route.source->path))
        names.insert(std::move(name));
  std::vector<std::string> classes(names.begin(), names.end());

  // Weights or training data that name no classes have numbered them all the same.
  bool areNumbered = settled.hasTrainedWeights || recipients.option == "--eval-data";
  auto disagrees = [&](const Input &input) {
    return areNumbered && !classes.empty() && input.classes > 0 &&
           input.classes != std::ssize(classes);
  };
  if (readsLabels) {
    if (const Input &label = recipients.inputs[*labelled->label]; disagrees(label))
      fail(labelled->source->path, ": has ", counted(std::ssize(classes), "sub-folder"), " (",
           quoteAll(classes), "), but input ", quote(label.name), " has ", label.classes,
           " classes, and the ",
           settled.hasTrainedWeights ? "weights record" : "training rows have",
           " no names for them, so the labels could be numbered wrongly. Give every class a "
           "sub-folder, even an empty one",
           settled.hasTrainedWeights ? "; to fine-tune on other classes, train with --load-partial"
                                     : "");
  } else if (std::ranges::any_of(recipients.inputs, disagrees)) {
    return; // The sub-folders' names would be put to the wrong predictions.
  }
  settled.classes = std::move(classes);
}

void settleMasks(const Recipients &recipients, const ImageOptions &options,
                 ImageConventions &settled) {
  for (const auto &[name, isMask] : options.masks) {
    auto input = std::ranges::find(recipients.inputs, name, &Input::name);
    if (input == recipients.inputs.end() || !holdsImages(*input))
      fail(isMask ? "--mask" : "--not-mask", ": the model has no input of images named ",
           quote(name), "; its inputs are ", quoteAll(recipients.names()));
    settled.masks[name] = isMask;
  }
}

/// The images of one input, by source.
struct Supply {
  size_t index;
  const Input *input;
  bool isMask;
  std::vector<Route> routes;
  std::vector<ImageFiles> lists;
};

/// The first is the one whose order and crops the others follow: a picture, if there is one.
std::vector<Supply> findSupplies(std::span<const Route> routes, const Recipients &recipients,
                                 const ImageConventions &settled) {
  std::vector<Supply> supplies;
  for (size_t i : recipients.needed(holdsImages)) {
    const Input &input = recipients.inputs[i];
    auto chosen = settled.masks.find(input.name);
    bool isMask =
        chosen != settled.masks.end() ? chosen->second : looksLikeMask(input, recipients.inputs);
    Supply supply{i, &input, isMask, {}, {}};
    std::ranges::copy_if(routes, std::back_inserter(supply.routes),
                         [&](const Route &route) { return route.image == i; });
    if (!supply.routes.empty())
      supplies.push_back(std::move(supply));
  }
  std::ranges::stable_sort(supplies, {}, &Supply::isMask);
  return supplies;
}

ImageFiles listFiles(const Route &route, const ImageConventions &settled, bool hasClasses) {
  const Opened &source = *route.source;
  if (!route.isFolder())
    return ImageFiles::single(source.path, source.contents);
  if (route.label)
    return ImageFiles::inFolder(source.path, &settled.classes);
  // Where no label is read, the sub-folders may have any names.
  std::vector<std::string> own = listClasses(source.path);
  return ImageFiles::inFolder(source.path, hasClasses ? &own : nullptr);
}

/// Makes the follower's lists those of the partners of the leader's, one for one.
void follow(Supply &leader, Supply &follower, std::string_view option) {
  size_t count = leader.lists.size();
  bool isShared = follower.lists.size() == 1;
  if (!isShared && follower.lists.size() != count)
    fail("input ", quote(follower.input->name), " has ", follower.lists.size(),
         " sources of images, but input ", quote(leader.input->name), " has ", count, "; give ",
         option, " one for each of those, in the same order, or one for all");

  std::vector<ImageFiles> paired;
  for (size_t i = 0; i < count; ++i) {
    ImageFiles &pictures = leader.lists[i], partners = follower.lists[isShared ? 0 : i];
    if (follower.isMask && !leader.isMask && !pictures.isSingle() &&
        isSameFile(pictures.root(), partners.root())) {
      pictures = separateMasks(pictures, /*wantsMasks=*/false);
      partners = separateMasks(partners, /*wantsMasks=*/true);
    }
    if (partners.isSingle() && isShared && count > 1)
      fail(partners.root(), ": is the only image for input ", quote(follower.input->name),
           ", but input ", quote(leader.input->name), " has ", count, " sources of them");
    paired.push_back(partners.select(pairByName({pictures, *leader.input, leader.isMask},
                                                {partners, *follower.input, follower.isMask})));
    if (int64_t spare = partners.rows() - pictures.rows();
        spare > 0 && !pictures.isSingle() && (!isShared || count == 1))
      warn(partners.root(), ": left out, belonging to no picture in ", pictures.root(), ": ",
           counted(spare, "image"));
  }
  follower.lists = std::move(paired);
  if (follower.routes.size() != count) // A source holds one part of an input.
    follower.routes = leader.routes;
}

void giveLabels(const Route &route, const ImageFiles &files) {
  if (route.label && files.hasLabels())
    route.source->parts.emplace(*route.label, files.labels());
}

} // namespace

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
  std::vector<Route> routes = findRoutes(sources, recipients);
  if (routes.empty())
    return;
  settled.fitting = options.appliedTo(settled.fitting);
  settleMasks(recipients, options, settled);
  settleClasses(routes, recipients, settled);

  for (const Route &route : routes)
    if (!route.image)
      giveLabels(route, listFiles(route, settled, /*hasClasses=*/true));
  std::vector<Supply> supplies = findSupplies(routes, recipients, settled);
  bool hasPairs = std::ranges::count_if(recipients.inputs, holdsImages) > 1;
  for (Supply &supply : supplies)
    for (const Route &route : supply.routes)
      supply.lists.push_back(listFiles(route, settled, /*hasClasses=*/!hasPairs));
  for (size_t i = 1; i < supplies.size(); ++i)
    follow(supplies.front(), supplies[i], recipients.option);

  std::vector<Images> leaders;
  for (Supply &supply : supplies) {
    ImageReading reading =
        settleReading(*supply.input, supply.isMask, supply.lists, options, settled);
    bool leads = &supply == &supplies.front();
    for (size_t i = 0; i < supply.lists.size(); ++i) {
      auto folder = std::make_shared<const ImageFolder>(std::move(supply.lists[i]), *supply.input,
                                                        reading, leads ? nullptr : leaders[i]);
      supply.routes[i].source->parts.emplace(supply.index, folder);
      giveLabels(supply.routes[i], *folder);
      if (leads)
        leaders.push_back(folder);
    }
  }
}

} // namespace tinyc::run
