#include "tools/tinyc-run/images/ImageOptions.h"

#include <algorithm>

namespace tinyc::run {
namespace {

/// The words for an enumeration's values, in their order, with `|` between them.
template <typename Choice>
struct Words {
  std::string_view of(Choice choice) const { return split(all, '|')[static_cast<size_t>(choice)]; }

  std::optional<Choice> find(std::string_view word) const {
    std::vector<std::string_view> words = split(all, '|');
    auto found = std::ranges::find(words, word);
    return found == words.end() ? std::nullopt
                                : std::optional(static_cast<Choice>(found - words.begin()));
  }

  void declare(OptionGroup &group, const char *name, std::optional<Choice> &into,
               const char *help) const {
    group.value(name, all, help, [*this, name, &into](const std::string &text) {
      into = find(text);
      if (!into)
        failUsage(name, " takes ", join(split(all, '|'), " or "), ", not ", quote(text));
    });
  }

  const char *all;
};

constexpr Words<Resize> resizeWords{"stretch|crop|imagenet"};
constexpr Words<Interpolation> interpolationWords{"bilinear|bicubic|nearest"};

bool isCropFraction(double fraction) { return fraction >= 0.01 && fraction <= 1; }

/// Throws what a value of the wrong type would.
void requireValid(bool isValid) {
  constexpr int otherError = 501;
  if (!isValid)
    throw Json::other_error::create(otherError, "a setting for pictures is invalid", nullptr);
}

Fitting readFitting(const Json &pictures) {
  auto resize = resizeWords.find(pictures.at("resize").get<std::string>());
  auto interpolation = interpolationWords.find(pictures.at("interpolation").get<std::string>());
  std::optional<double> fraction;
  if (pictures.contains("crop_fraction"))
    fraction = pictures["crop_fraction"].get<double>();
  requireValid(resize && interpolation && isCropFraction(fraction.value_or(1)));
  return {*resize, *interpolation, fraction};
}

} // namespace

void ImageOptions::declare(OptionGroup &group) {
  resizeWords.declare(group, "--resize", resize,
                      "How images get the input's size (default: as recorded, or stretch)");
  interpolationWords.declare(group, "--interpolation", interpolation,
                             "The filter that resizes them (default: as recorded, or bilinear)");
  group.value("--crop-fraction", "X", "The share of each side that a centre crop keeps",
              [this](const std::string &text) {
                cropFraction = parseNumberOption<double>("--crop-fraction", text, 0);
                if (!isCropFraction(*cropFraction))
                  failUsage("--crop-fraction takes a number from 0.01 to 1, not ", quote(text));
              });
  group.value("--pixel-bits", "8|16", "Whether white is 255 or 65535 (default: as in the images)",
              [this](const std::string &text) {
                if (text != "8" && text != "16")
                  failUsage("--pixel-bits takes 8 or 16, not ", quote(text));
                pixelBits = std::stoi(text);
              });
  auto declareMask = [&](const char *option, bool isMask, const char *help) {
    group.list(option, "NAME", help, [this, option, isMask](const std::string &name) {
      checkGiven(option, name);
      if (masks.emplace(name, isMask).first->second != isMask)
        failUsage("--mask and --not-mask both name ", quote(name));
    });
  };
  declareMask("--mask", true, "An input whose images hold class numbers; may be repeated");
  declareMask("--not-mask", false, "An input whose images do not; may be repeated");
}

Fitting ImageOptions::appliedTo(const std::optional<Fitting> &recorded) const {
  Fitting fitting = recorded.value_or(Fitting());
  // A recorded fraction belongs to the recorded way of resizing.
  if (resize && *resize != fitting.resize)
    fitting.cropFraction.reset();
  // A fraction alone asks for the usual centre crop.
  if (cropFraction && !fitting.cropFraction && fitting.resize == Resize::Stretch)
    fitting.resize = Resize::Crop;
  return {resize.value_or(fitting.resize), interpolation.value_or(fitting.interpolation),
          cropFraction ? cropFraction : fitting.cropFraction};
}

void ImageConventions::write(Json &object) const {
  if (!classes.empty())
    object["classes"] = namesToJson(classes);
  if (!fitting)
    return;
  Json &pictures = object["pictures"];
  pictures["resize"] = resizeWords.of(fitting->resize);
  pictures["interpolation"] = interpolationWords.of(fitting->interpolation);
  if (fitting->cropFraction)
    pictures["crop_fraction"] = *fitting->cropFraction;
  pictures["masks"] = masks;
  pictures["white_is_one"] = whiteIsOne;
  pictures["pixel_bits"] = pixelBits;
}

ImageConventions ImageConventions::read(const Json &object) {
  ImageConventions conventions;
  conventions.classes = namesFrom(object.value("classes", Json::array()));
  if (!object.contains("pictures")) {
    conventions.predatesDeepPixels = !conventions.classes.empty();
    return conventions;
  }
  const Json &pictures = object["pictures"];
  conventions.fitting = readFitting(pictures);
  pictures.at("masks").get_to(conventions.masks);
  pictures.at("white_is_one").get_to(conventions.whiteIsOne);
  pictures.at("pixel_bits").get_to(conventions.pixelBits);
  for (const auto &[input, bits] : conventions.pixelBits)
    requireValid(bits == 8 || bits == 16);
  return conventions;
}

} // namespace tinyc::run
