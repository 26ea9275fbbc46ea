#pragma once

#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/OptionGroup.h"

#include <map>
#include <optional>

namespace tinyc::run {

enum class Resize : uint8_t { Stretch, Crop, ImageNet };
enum class Interpolation : uint8_t { Bilinear, Bicubic, Nearest };

/// How pictures get an input's size.
struct Fitting {
  Resize resize = Resize::Stretch;
  Interpolation interpolation = Interpolation::Bilinear;
  /// The share of each scaled side that the centre keeps. Without one, `resize` decides.
  std::optional<double> cropFraction;
};

/// What the command line says about pictures.
struct ImageOptions {
  void declare(OptionGroup &group);
  /// The fitting that these options make of a recorded one.
  Fitting appliedTo(const std::optional<Fitting> &recorded) const;

  std::optional<Resize> resize;
  std::optional<Interpolation> interpolation;
  std::optional<double> cropFraction;
  std::optional<int> pixelBits;
  /// Whether an input is a mask, by its name.
  std::map<std::string, bool> masks;
};

/// What the first pictures that a model was trained on settled, and later ones must follow.
struct ImageConventions {
  /// Adds what is settled to an object that the tables' conventions share.
  void write(Json &object) const;
  static ImageConventions read(const Json &object);

  /// The names of the folders' classes, by number.
  std::vector<std::string> classes;
  std::optional<Fitting> fitting;
  /// By the name of an input: whether an option made it a mask, whether its masks' white is class
  /// 1, and the bits of its pictures' range.
  std::map<std::string, bool> masks, whiteIsOne;
  std::map<std::string, int> pixelBits;

  // These two are not recorded.
  /// Whether the weights have already given each class a number.
  bool hasTrainedWeights = false;
  /// Whether they come from release 0.1, which gave every input 8 bits.
  bool predatesDeepPixels = false;
};

} // namespace tinyc::run
