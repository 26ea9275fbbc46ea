#include "tools/tinyc-run/images/ImageOptions.h"

namespace tinyc::run {

void ImageOptions::declare(OptionGroup &group) {
  group.value("--resize", "stretch|imagenet", "How images get the input's size (default stretch)",
              [this](const std::string &text) {
                if (text != "stretch" && text != "imagenet")
                  failUsage("--resize takes stretch or imagenet, not ", quote(text));
                resize = text == "stretch" ? Resize::Stretch : Resize::ImageNet;
              });
}

void ImageConventions::write(Json &object) const {
  if (!classes.empty())
    object["classes"] = namesToJson(classes);
}

ImageConventions ImageConventions::read(const Json &object) {
  return {namesFrom(object.value("classes", Json::array()))};
}

} // namespace tinyc::run
