#pragma once

#include "tools/tinyc-run/data/Dataset.h"
#include "tools/tinyc-run/data/Sources.h"

namespace tinyc::run {

/// A source, split at its `=`.
struct Binding {
  /// The index of the input that it names, if it names one.
  std::optional<size_t> input;
  std::string path;
};

Binding bindSource(const Source &source, std::span<const Input> inputs);

/// Opens files and hands their rows to a model's inputs.
class Loader {
public:
  explicit Loader(ReadOptions options, Conventions conventions = {})
      : options(std::move(options)), settled(std::move(conventions)) {}

  const Conventions &conventions() const { return settled; }

  /// Fails unless every needed input gets the same number of rows. `option`, such as `--data`, is
  /// for messages.
  Dataset load(std::span<const Source> sources, const std::vector<Input> &inputs,
               std::string_view option);

private:
  ReadOptions options;
  Conventions settled;
};

} // namespace tinyc::run
