#pragma once

#include "tinyc/Session.h"
#include "tools/tinyc-run/Options.h"
#include "tools/tinyc-run/data/Array.h"

namespace tinyc::run {

/// The library that `tinyc --emit exe` appended to this executable, if it did.
std::optional<Bytes> findPayload();

/// A library that tinyc made. It stays loaded until the process ends.
class Library {
public:
  static Library open(const std::string &path);
  static Library openPayload(const Bytes &payload);

  const std::string &path() const { return file; }
  const tinyc_info &info() const { return *tinyc_describe(model); }

  std::span<const tinyc_tensor *const> inputs() const {
    return list(info().inputs, info().input_count);
  }
  std::span<const tinyc_tensor *const> outputs() const {
    return list(info().outputs, info().output_count);
  }
  std::span<const tinyc_tensor *const> state() const {
    return list(info().state, info().state_count);
  }
  std::span<const tinyc_kernel *const> kernels() const {
    return list(info().kernels, info().kernel_count);
  }
  std::vector<std::string> metrics() const {
    return {info().metrics, info().metrics + info().metric_count};
  }

  /// Fails unless the model can be put to this use.
  void require(tinyc_use use) const;
  /// Every input, marked with whether this use reads it.
  std::vector<Input> inputsFor(tinyc_use use) const;
  /// The number of values in the state tensors of one role.
  int64_t countValues(tinyc_role role) const;

  /// Those of a GPU library, or else why it has none.
  struct Devices {
    std::vector<tinyc_device> list;
    std::string problem;
  };
  Devices devices() const;

  /// A session with the options' seed, threads, device and rate scale.
  Session createSession(const Options &options, const tinyc_collectives *ranks = nullptr) const;

private:
  Library(std::string file, const Bytes &contents, const std::string &loaderPath);

  template <typename T>
  static std::span<const T *const> list(const T *const *items, int64_t count) {
    return {items, static_cast<size_t>(count)};
  }

  std::string file;
  const tinyc_model *model = nullptr;
};

/// On all ranks together.
int64_t rowsPerStep(const Session &session);
/// A run's length: `steps`, or if that is 0, the steps in so many epochs over `rows`.
int64_t countSteps(const Session &session, int64_t steps, int64_t epochs, int64_t rows);

/// What a tensor has to do with classes: nothing, in a library that is too old to say.
struct ClassFacts {
  int64_t classes = 0;
  tinyc_prediction prediction = TINYC_NO_CLASSES;
  int64_t axis = -1, labelInput = -1;
};

ClassFacts classFactsOf(const tinyc_tensor &tensor);
Scalar typeOf(const tinyc_tensor &tensor);
Shape shapeOf(const tinyc_tensor &tensor);

} // namespace tinyc::run
