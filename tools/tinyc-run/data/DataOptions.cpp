#include "tools/tinyc-run/data/DataOptions.h"

namespace tinyc::run {

static void declareSources(OptionGroup &group, const char *dataName, const char *textName,
                           std::vector<Source> &into, const std::string &rows) {
  auto sources = [&](const char *name, const std::string &help, bool isText) {
    group.list(name, "[NAME=]FILE", help, [name, &into, isText](const std::string &text) {
      checkGiven(name, text);
      into.push_back({text, isText});
    });
  };
  sources(dataName, rows + ": one input's, or a file or folder with several; may be repeated",
          /*isText=*/false);
  sources(textName, rows + " cut from a file's bytes", /*isText=*/true);
}

void DataOptions::declareTraining(OptionGroup &group) {
  declareSources(group, "--data", "--text", sources, "Training rows");
  images.declare(group);
  tables.declare(group);
}

void DataOptions::declareEvaluation(OptionGroup &group) {
  declareSources(group, "--eval-data", "--eval-text", evalSources, "Evaluation rows");
  group.value("--eval-split", "FRACTION", "Evaluate on this random part of the rows, such as 0.2",
              [this](const std::string &text) {
                auto [end, error] =
                    std::from_chars(text.data(), text.data() + text.size(), evalSplit);
                if (error != std::errc() || *end || !(evalSplit > 0 && evalSplit < 1))
                  failUsage("--eval-split takes a fraction between 0 and 1, such as 0.2, not ",
                            quote(text));
              });
}

void DataOptions::declareInference(OptionGroup &group) {
  declareSources(group, "--data", "--text", sources, "Rows");
  images.declare(group);
  tables.declare(group);
  group.flag("--allow-nan", allowsNan, "Have predict write what comes of a NaN in a row");
}

Json Conventions::toJson() const {
  Json object = Json::object();
  images.write(object);
  tables.write(object);
  return object;
}

Conventions Conventions::fromJson(const Json &object) {
  return {TableConventions::read(object), ImageConventions::read(object)};
}

} // namespace tinyc::run
