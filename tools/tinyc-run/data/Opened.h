// Sources of rows, and the inputs that they are for.

#pragma once

#include "tools/tinyc-run/data/DataOptions.h"
#include "tools/tinyc-run/data/Dataset.h"

namespace tinyc::run {

/// A source, split at its `=`.
struct Binding {
  /// The index of the input that it names, if it names one.
  std::optional<size_t> input;
  std::string path;
};

Binding bindSource(const Source &source, std::span<const Input> inputs);

/// `Images` is a folder of pictures, or a single one.
enum class Format : uint8_t { Idx, Npy, Npz, Safetensors, Cifar, Table, Text, Images };

/// One source, opened, and what it gives.
struct Opened : Binding {
  Format format = Format::Images;
  /// Empty for a folder.
  Bytes contents;
  /// By the index of their input.
  std::map<size_t, Part> parts;
};

/// A model's inputs, as one option such as `--data` fills them.
struct Recipients {
  std::vector<std::string> names() const;
  std::vector<size_t> needed(const std::function<bool(const Input &)> &fits) const;
  [[noreturn]] void failUnnamed(const Binding &source) const;
  /// The input of a source that fills only one.
  size_t soleInput(const Binding &source) const;

  std::span<const Input> inputs;
  /// For messages.
  std::string_view option;
};

} // namespace tinyc::run
