// The recording of one run of a model's function as a `tiny.function`.

#pragma once

#include "dialects/tiny/GraphBuilder.h"
#include "dialects/tiny/Locations.h"
#include "frontends/dsl/Classes.h"
#include "frontends/dsl/Declarations.h"
#include "frontends/dsl/Message.h"

namespace tinyc::dsl {

namespace tiny = mlir::tiny;
using llvm::ArrayRef;
using llvm::StringRef;
using mlir::Value;

mlir::Type toElementType(mlir::MLIRContext *context, DType dtype);

/// `path` at `place`.
mlir::Location toLocation(mlir::MLIRContext *context, StringRef path, const Place &place);

/// While it lives, this thread's ops go into its function.
class Trace : private mlir::OpBuilder::Listener {
public:
  /// A scope, a node or a call that is under way. The innermost one owns new ops and errors.
  struct Frame {
    /// A `Node` stands for all the calls made inside it, whereas a `Scope` only encloses them.
    enum Kind : uint8_t { Scope, Node } kind;
    std::string path;
    Place place;
    /// What the open scopes put in front of names, and whether one of them is shared.
    std::string prefix{};
    bool isShared = false;
    mlir::LocationAttr location{};
  };

  Trace(mlir::ModuleOp module, Declarations &declarations, tiny::FunctionKind kind, int64_t batch,
        const Place &place);
  ~Trace() override;
  Trace(const Trace &) = delete;
  Trace &operator=(const Trace &) = delete;

  /// Null outside a model's function.
  static Trace *active();
  /// Fails at `place` outside a model's function.
  static Trace &current(const Place &place);

  mlir::Block &ops() const { return *body; }
  bool isInRule() const { return isInside<tiny::OptimizeOp>() || isInside<tiny::TrackOp>(); }
  bool isInLoop() const { return isInside<tiny::ScanOp>(); }

  ArrayRef<Frame> frames() const { return stack; }
  void enter(Frame::Kind kind, std::string path, Place place);
  /// Enters a scope that gives names a prefix.
  void enterNamed(const Name &name, Place place);
  void leave();
  /// Until the matching `unmark`, the location of each new op goes through `wrap`.
  void mark(std::function<mlir::Location(mlir::Location)> wrap);
  void unmark();
  /// Fails in the innermost frame.
  [[noreturn]] void fail(const std::string &message) const;

  Tensor wrap(Value value) const { return {value.getAsOpaquePointer(), id}; }
  /// Fails unless `tensor` can be used here.
  static Value unwrap(Tensor tensor);

  /// A stand-in for `value` that no fold sees through, so that `grad` can tell
  /// a user's tensor from those that it was made of. `finish` removes the needless ones.
  Value pin(Value value);
  Value unpinned(Value value) const;
  /// A copy of `op` at the builder's place. Copies of pins are pins.
  mlir::Operation *clone(mlir::Operation *op, mlir::IRMapping &mapping);

  /// Fills `region` with a rule that maps `count` tensors like `like` to their next values.
  void buildRule(mlir::Region &region, Tensor like, size_t count,
                 llvm::function_ref<void(std::vector<Tensor> &)> rule);

  /// A new stream of random numbers, keyed by the innermost frame's path.
  int64_t nextStream();

  tiny::ResultOp addResult(tiny::ResultRole role, StringRef name, Tensor value);
  void finish();

  Declarations &declarations;
  const tiny::FunctionKind kind;
  const int64_t batch;
  tiny::GraphBuilder builder;
  /// The inputs and the state that this run has declared so far.
  llvm::StringMap<Tensor> inputs, state;
  /// How many DSL calls are under way, one inside the other.
  int callDepth = 0;
  int64_t opCount = 0;
  /// Whether the model's function has asked for a size, and for one that is a multiple of the
  /// batch.
  bool sizesWereRead = false, mayKnowBatchSize = false;
  /// The flips and crops so far, by kind, of pictures and of masks; and the numbers that they drew.
  llvm::StringMap<std::array<int64_t, 2>> changeCounts;
  llvm::StringMap<Tensor> sharedDraws;
  /// In a loop, an `I64` scalar that differs in each iteration of it and of the loops around it.
  Tensor iteration;
  /// In a phase's rules, how many updates it has made.
  Tensor updateCount;
  int64_t recomputedBlocks = 0;
  /// Valid until `finish`.
  std::vector<Classification> classifications;

private:
  void notifyOperationInserted(mlir::Operation *, mlir::OpBuilder::InsertPoint) override {
    ++opCount;
  }
  template <typename Op>
  bool isInside() const {
    return builder.getInsertionBlock()->getParent()->getParentOfType<Op>();
  }
  void updateLocation();
  void unpin();

  const uint64_t id;
  Trace *const outer;
  tiny::FunctionOp function;
  mlir::Block *body;
  std::vector<Frame> stack;
  llvm::StringMap<int64_t> streamCounts;
  std::vector<std::function<mlir::Location(mlir::Location)>> marks;
  llvm::SetVector<mlir::Operation *> pins;
};

} // namespace tinyc::dsl
