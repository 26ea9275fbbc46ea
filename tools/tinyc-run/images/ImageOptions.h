#pragma once

#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/OptionGroup.h"

namespace tinyc::run {

enum class Resize : uint8_t { Stretch, ImageNet };

/// What the command line says about pictures.
struct ImageOptions {
  void declare(OptionGroup &group);

  Resize resize = Resize::Stretch;
};

/// What the first pictures that a model was trained on settled, and later ones must follow.
struct ImageConventions {
  /// Adds what is settled to an object that the tables' conventions share.
  void write(Json &object) const;
  static ImageConventions read(const Json &object);

  /// The names of the folders' classes, by number.
  std::vector<std::string> classes;
};

} // namespace tinyc::run
