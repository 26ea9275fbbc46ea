#pragma once

#include "tools/tinyc-run/images/ImageOptions.h"
#include "tools/tinyc-run/tables/TableConventions.h"

namespace tinyc::run {

struct Source {
  /// `FILE` or `NAME=FILE`. Which one depends on the model's inputs, as a path may hold a `=`.
  std::string argument;
  bool isText = false;
};

/// What the command line says about data.
struct DataOptions {
  void declareTraining(OptionGroup &group);
  void declareEvaluation(OptionGroup &group);
  void declareInference(OptionGroup &group);

  /// Whether training has rows to evaluate on.
  bool evaluates() const { return !evalSources.empty() || evalSplit > 0; }

  std::vector<Source> sources, evalSources;
  /// The fraction of the sources' rows that is for evaluation; 0 for none.
  double evalSplit = 0;
  bool allowsNan = false;
  TableOptions tables;
  ImageOptions images;
};

/// How files became rows when a model was trained. Its weights record that, for later files.
struct Conventions {
  /// An empty object, if nothing is settled.
  Json toJson() const;
  static Conventions fromJson(const Json &object);
  /// For fine-tuning, which is on other classes.
  void forgetClasses() {
    images.classes.clear();
    tables.forgetLabelWords();
  }

  TableConventions tables;
  ImageConventions images;
};

} // namespace tinyc::run
