// Compiling a model, to a file or into the running process.

#pragma once

#include "tinyc/Session.h"
#include "tinyc/dsl/Model.h"

#include <map>
#include <optional>
#include <ranges>

namespace tinyc {

enum class Target { Cpu, Vulkan, Cuda };
enum class Precision { F32, Tf32, Bf16 };

/// As the options of the `tinyc` command.
struct CompileOptions {
  Target target = Target::Cpu;
  Precision precision = Precision::F32;
  /// Left out, `native` or `sm_80`.
  std::vector<std::string> archs{};
  bool optimize = true;
  bool winograd = true;
  bool keep_grads = false;
  /// How long to search for faster schedules, and a file of them to use and to add to.
  double tune_seconds = 0;
  std::string tuning{};
  /// Where to write an HTML page of the graph, its kernels and its memory plan.
  std::string report{};
  /// Files of weights that the library holds and starts from.
  std::vector<std::string> weights{};
  /// Leaves an imported program's weights out, so that they have to be loaded.
  bool no_weights = false;
};

namespace dsl {
void compileToFile(const Model &model, const std::string &path, const CompileOptions &options,
                   const Place &place);
} // namespace dsl

/// Writes what the extension of `path` asks for: a library (.so, .a, .o) with its header beside it,
/// its code (.mlir, .ll, .s, .ptx, .spv), or with no extension a program. Throws `Error`. Warnings,
/// and what tuning finds, go to standard error.
///
/// It is a template so that options in braces are never taken for a path.
template <std::convertible_to<std::string> Path>
void compile(const Model &model, const Path &path, const CompileOptions &options = {},
             const Place &place = std::source_location::current()) {
  dsl::compileToFile(model, path, options, place);
}

/// The type of the tensors whose elements are `T`.
template <typename T>
consteval DType dtype_of() {
  if constexpr (std::same_as<T, float>)
    return DType::F32;
  else if constexpr (std::same_as<T, bool>)
    return DType::Bool;
  else if constexpr (std::same_as<T, uint8_t>)
    return DType::U8;
  else {
    static_assert(std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                  "elements are float, int64_t, int32_t, uint8_t or bool");
    return sizeof(T) == 4 ? DType::I32 : DType::I64;
  }
}

/// All the rows of one input, one after the other. It refers to `values`, and copies nothing.
struct Column {
  template <std::ranges::contiguous_range Values>
  Column(std::string name, const Values &values)
      : name(std::move(name)), dtype(dtype_of<std::ranges::range_value_t<Values>>()),
        values(std::ranges::data(values)), size(std::ranges::ssize(values)) {}

  std::string name;
  DType dtype;
  const void *values;
  int64_t size;
};

using Data = std::vector<Column>;

struct Scores {
  double loss = 0;
  std::map<std::string, double> metrics{};
};

/// The scores are those of the last evaluation or, without evaluation data, of the last step.
struct Run : Scores {
  /// One for each step.
  std::vector<float> losses{};
};

struct RunOptions {
  /// The run's length, in place of the recipe's.
  int64_t steps = 0, epochs = 0;
  /// Sees each step and evaluation, and returns false to end the run.
  Session::Observer on_record{};
};

struct SessionOptions {
  int64_t seed = 0;
  /// Left out, the cores that this process may use.
  int64_t threads = 0;
  /// For a GPU target: its number in `tinyc-run info`. Left out, the first of the best kind.
  std::optional<int64_t> device{};
};

/// A model that is loaded into this process, with its state. Calls throw `SessionError`.
class CompiledModel {
public:
  /// Loads any shared library that tinyc made.
  explicit CompiledModel(const std::string &path, SessionOptions options = {});

  /// The whole training, in one call into the compiled code.
  Run realize(const Data &training = {}, const Data &evaluation = {},
              const RunOptions &options = {});

  Scores evaluate(const Data &data = {});

  /// One output for all the rows of `data`. A `Bool` output comes as `uint8_t`.
  template <typename Element = float>
  std::vector<Element> predict(const std::string &output, const Data &data = {}) {
    static_assert(!std::same_as<Element, bool>, "ask for uint8_t");
    std::vector<Element> values;
    predictInto(output, data, dtype_of<Element>(), [&](size_t size) {
      values.resize(size);
      return values.data();
    });
    return values;
  }

  /// For all else: single steps, reading and writing tensors, files.
  Session &session() { return loaded->session; }

private:
  /// Kept together, so that the session always ends before its code is unloaded.
  struct Loaded {
    std::shared_ptr<void> library;
    Session session;
  };

  void predictInto(const std::string &output, const Data &data, DType dtype,
                   const std::function<void *(size_t size)> &allocate);

  std::unique_ptr<Loaded> loaded;
};

/// Compiles into this process, and initialises the state. Throws `Error`.
CompiledModel compile(const Model &model, const CompileOptions &options = {},
                      SessionOptions session = {});

} // namespace tinyc
