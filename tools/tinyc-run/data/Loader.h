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
  Loader(DataOptions options, Conventions conventions)
      : options(std::move(options)), settled(std::move(conventions)) {}

  const Conventions &conventions() const { return settled; }

  /// The rows of `--data`. Fails unless every needed input gets the same number of them.
  Dataset load(const std::vector<Input> &inputs);
  TrainingData loadForTraining(const std::vector<Input> &trainingInputs,
                               const std::vector<Input> &evaluationInputs, int64_t seed);

private:
  Dataset read(std::span<const Source> sources, const std::vector<Input> &inputs,
               std::string_view option);

  DataOptions options;
  Conventions settled;
};

} // namespace tinyc::run
