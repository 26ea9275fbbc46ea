// What an archive of `torch.export.save` holds, checked and without its JSON.

#pragma once

#include "frontends/dsl/Message.h"

#include "llvm/ADT/StringMap.h"

#include <memory>

namespace tinyc::pt2 {

using dsl::compose, dsl::quote;
using llvm::ArrayRef, llvm::StringRef;

/// With PyTorch's numbers, as its archives have them.
enum class ScalarType : uint8_t {
  Byte = 1,
  Int = 4,
  Long = 5,
  Half = 6,
  Float = 7,
  Double = 8,
  ComplexFloat = 10,
  Bool = 12,
  BFloat16 = 13
};

/// Every kind of float is computed as `F32`. Nothing for a type that tinyc lacks.
std::optional<DType> dtypeFor(ScalarType type);
std::string nameOf(ScalarType type);

/// A number that may follow from the sizes of the inputs.
struct Symbolic {
  /// Its value in the example that was exported.
  int64_t hint = 0;
  /// As SymPy writes it. Empty for a fixed number.
  std::string expression{};
};

struct TensorMeta {
  ScalarType type = ScalarType::Float;
  std::vector<Symbolic> sizes, strides;
  Symbolic offset;
  bool requiresGrad = false, isDense = true;
};

struct Graph;

/// The name of an earlier tensor or symbolic number.
struct Reference {
  std::string name;
};

struct Argument {
  /// `None`, and whatever means nothing here, such as a device, is the first.
  std::variant<std::monostate, Number, std::string, Reference, std::vector<Argument>,
               std::shared_ptr<const Graph>>
      value;
};

struct Node {
  /// Such as "aten.add.Tensor".
  std::string target;
  std::vector<std::pair<std::string, Argument>> arguments;
  /// Names, with those of a list in its place. Empty for a result that has none.
  std::vector<std::string> results;
  /// The path of the module that it is in, and its line of Python.
  std::string module;
  Place place{"", 0, 0};
};

struct Graph {
  std::vector<std::string> inputs;
  std::vector<Node> nodes;
  std::vector<Argument> outputs;
  llvm::StringMap<TensorMeta> tensors;
  llvm::StringMap<Symbolic> numbers;
};

/// A tensor whose values the archive holds.
struct Stored {
  enum Kind : uint8_t { Parameter, Buffer, Constant } kind;
  /// In the graph, and in the module.
  std::string input, name;
  Shape shape;
  ScalarType type;
  /// Whether `state_dict` has it.
  bool isPersistent, requiresGrad;
  /// Dense, in the elements of its `DType`. Tied tensors have the same pointer.
  std::shared_ptr<const std::string> contents;
};

struct Program {
  std::string path;
  Graph graph;
  std::vector<Stored> stored;
  /// The names of the tensors that the caller gives, and of those that it gets.
  std::vector<std::string> inputs, outputs;
  /// Buffers that a functional graph changes by returning their next values, with those values.
  std::vector<std::pair<std::string, std::string>> updates;
  /// What the export assumed of symbolic sizes: ranges, and conditions in Python.
  llvm::StringMap<std::pair<int64_t, int64_t>> ranges;
  std::vector<std::string> guards;
  /// Where the module returns a dictionary of tensors, its keys.
  std::vector<std::string> outputKeys;
};

/// Throws an `Error`.
Program readProgram(const std::string &path);

/// Why something cannot be read or imported. Whoever catches it knows where.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
void require(bool condition, const Parts &...message) {
  if (!condition)
    throw Refusal(compose(message...));
}

} // namespace tinyc::pt2
