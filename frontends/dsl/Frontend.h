// What another front end needs beyond the public DSL.

#pragma once

#include "tinyc/dsl/Layers.h"
#include "tinyc/dsl/Model.h"
#include "tinyc/dsl/Ops.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <optional>

namespace tinyc::dsl {

constexpr int64_t maxRank = 12;
constexpr int64_t maxElements = int64_t{1} << 36;
/// Primitives in one function.
constexpr int64_t maxOps = 200'000;
/// Batches in one step.
constexpr int64_t maxAccumulate = int64_t{1} << 24;
/// In a recipe, and as many followers.
constexpr int64_t maxPhases = 100;
/// In all of a recipe's `freeze` and `params`. Each is tried on every parameter.
constexpr int64_t maxGlobs = 10'000, maxGlobBytes = 1024;

/// Runs the model's function and returns its `tiny` module. Throws `Error`.
mlir::OwningOpRef<mlir::ModuleOp> buildModule(mlir::MLIRContext &context, const Model &model);

/// While it lives, ops belong to this node rather than to the C++ line that calls them: errors and
/// locations show `place` and `path`, and random numbers are keyed by `path`, which is the full
/// one. The scopes around it are its chain of block calls. It gives names no prefix, so layers are
/// passed their full `Name`. Only for use inside the model's function.
class NodeScope {
public:
  NodeScope(std::string path, Place place);
  ~NodeScope();
  NodeScope(const NodeScope &) = delete;
  NodeScope &operator=(const NodeScope &) = delete;

private:
  Trace &trace;
};

/// Throws an `Error` at `place`. Inside the model's function, it also names the innermost node
/// and has a note for each block call around it.
[[noreturn]] void failAt(const Place &place, const std::string &message,
                         const std::vector<Error::Note> &notes = {});

/// The parameter or buffer of this full name, if the model's function has declared it so far.
std::optional<Tensor> findState(const std::string &name);

/// Such as "[4, 3, 8, 8]".
std::string toString(const Shape &shape);
/// As in a model file, such as "f32".
std::string toString(DType dtype);

} // namespace tinyc::dsl
