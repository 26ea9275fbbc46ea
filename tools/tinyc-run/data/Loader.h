#pragma once

#include "tools/tinyc-run/data/Opened.h"

namespace tinyc::run {

struct TrainingData {
  Dataset training;
  std::optional<Dataset> evaluation;
};

/// Opens files and hands their rows to a model's inputs.
class Loader {
public:
  Loader(DataOptions options, Conventions conventions);

  const Conventions &conventions() const { return settled; }

  /// The rows of `--data`. Fails unless every needed input gets the same number of them. They
  /// settle the conventions, unless the weights are `trained`, on other rows.
  Dataset load(const std::vector<Input> &inputs, bool trained = false);
  TrainingData loadForTraining(const std::vector<Input> &trainingInputs,
                               const std::vector<Input> &evaluationInputs, int64_t seed);

private:
  struct Reading {
    std::span<const Source> sources;
    std::string_view option;
    bool isTraining;
    /// The fraction of the rows to set aside for evaluation.
    double split = 0;
    int64_t seed = 0;
  };

  std::vector<Opened> open(std::span<const Source> sources, const Recipients &recipients);
  TrainingData read(const Reading &reading, const std::vector<Input> &inputs);

  DataOptions options;
  Conventions settled;
};

} // namespace tinyc::run
