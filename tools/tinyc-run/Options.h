#pragma once

#include "tools/tinyc-run/data/DataOptions.h"

#include <optional>

namespace tinyc::run {

enum class Command : uint8_t { Train, Eval, Predict, Bench, Info };

/// The command line. An empty string or a count of 0 stands for an option that was not given.
struct Options {
  /// Leaves a run that writes and prints nothing.
  void dropOutputs();

  Command command = Command::Train;
  /// Empty in an executable that carries its library.
  std::string library;

  DataOptions data;

  std::optional<int64_t> seed;
  int64_t threads = 0;
  std::optional<int64_t> device;
  std::optional<double> rateScale;
  int64_t steps = 0, epochs = 0, stopAfter = 0, evalEvery = 0, evalFrom = 0;
  std::string stopAt, require, saveBest;

  std::vector<std::string> load;
  std::string resume;
  bool loadPartial = false, saveTrained = false, overwrite = false;
  std::string save, saveGradients, checkpoint, log, tensorboard, out;
  int64_t checkpointEvery = 0;
  bool quiet = false;

  double seconds = 3;
  int64_t rows = 0;
  bool profile = false, json = false;
};

/// Gives nothing once it has answered `--help` or `--version`.
std::optional<Options> parseOptions(int argc, char **argv, bool takesLibrary);

} // namespace tinyc::run
