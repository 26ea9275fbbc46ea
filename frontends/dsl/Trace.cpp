#include "frontends/dsl/Trace.h"

#include "llvm/Support/xxhash.h"

#include <atomic>

namespace tinyc::dsl {
namespace {

thread_local Trace *activeTrace = nullptr;
std::atomic<uint64_t> tracesBegun = 0;

const Place nowhere("", 0, 0);

void eraseUnused(mlir::Block &block) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (mlir::isOpTriviallyDead(&op))
      op.erase();
    else if (op.getNumRegions())
      eraseUnused(op.getRegion(0).front());
  }
}

} // namespace

mlir::Type toElementType(mlir::MLIRContext *context, DType dtype) {
  static constexpr std::array widths = {1, 8, 32, 64};
  if (dtype == DType::F32)
    return mlir::Float32Type::get(context);
  return mlir::IntegerType::get(context, widths[static_cast<size_t>(dtype)]);
}

mlir::Location toLocation(mlir::MLIRContext *context, StringRef path, const Place &place) {
  mlir::Location line = mlir::FileLineColLoc::get(context, place.file, place.line, place.column);
  return path.empty() ? line : mlir::NameLoc::get(mlir::StringAttr::get(context, path), line);
}

void failAt(const Place &place, const std::string &message) {
  ArrayRef<Trace::Frame> frames =
      activeTrace ? activeTrace->frames().drop_front() : ArrayRef<Trace::Frame>();
  std::string text = describe(place) + "error: ";
  if (!frames.empty())
    text += compose("'", frames.consume_back().path, "': ");
  text += message;
  for (const Trace::Frame &frame : llvm::reverse(frames))
    text += compose('\n', describe(frame.place), "note: inside '", frame.path, "'");
  throw Error(text, place, message);
}

Trace::Trace(mlir::ModuleOp module, Declarations &declarations, tiny::FunctionKind kind,
             int64_t batch, const Place &place)
    : declarations(declarations), kind(kind), batch(batch),
      builder(toLocation(module.getContext(), "", place), module.getContext()), id(++tracesBegun),
      outer(activeTrace) {
  builder.setInsertionPointToEnd(module.getBody());
  function = tiny::FunctionOp::create(builder, kind, batch, mlir::StringAttr());
  body = builder.createBlock(&function.getRegion());
  builder.setListener(this);
  stack.push_back({.kind = Frame::Scope, .path = "", .place = place, .location = builder.getLoc()});
  activeTrace = this;
}

Trace::~Trace() { activeTrace = outer; }

Trace *Trace::active() { return activeTrace; }

Trace &Trace::current(const Place &place) {
  requireAt(place, activeTrace, "this can be called only inside a model's function");
  return *activeTrace;
}

void Trace::enter(Frame::Kind kind, std::string path, Place place) {
  const Frame &parent = stack.back();
  mlir::Location location = toLocation(builder.getContext(), path, place);
  if (stack.size() > 1)
    location = mlir::CallSiteLoc::get(location, parent.location);
  builder.setLoc(location);
  stack.push_back(
      {kind, std::move(path), std::move(place), parent.prefix, parent.isShared, location});
}

void Trace::enterNamed(const Name &name, Place place) {
  enter(Frame::Scope, stack.back().prefix + name.text, std::move(place));
  stack.back().prefix = stack.back().path + ".";
  stack.back().isShared |= name.is_shared;
}

void Trace::leave() {
  stack.pop_back();
  builder.setLoc(stack.back().location);
}

void Trace::fail(const std::string &message) const { failAt(stack.back().place, message); }

Value Trace::unwrap(Tensor tensor) {
  const Trace *trace = activeTrace;
  const Place &place = trace ? trace->stack.back().place : nowhere;
  requireAt(place, tensor.defined(), "a tensor is used before it has a value");
  requireAt(place, trace && trace->id == tensor.trace,
            "a tensor is used outside the run of the model's function that made it");
  Value value = Value::getFromOpaquePointer(tensor.value);
  mlir::Block *home = value.getParentBlock();
  requireAt(place, home == trace->body || home == trace->builder.getInsertionBlock(),
            "a tensor is used outside the update that made it");
  return value;
}

Value Trace::pin(Value value) {
  --opCount;
  return pins.emplace_back(tiny::CastOp::create(builder, value.getType(), value));
}

void Trace::requireWholeBatches(Value value, StringRef reason) {
  wholeBatchesReasons[value] = builder.getStringAttr(reason);
}

void Trace::buildRule(mlir::Region &region, Tensor like, size_t count,
                      llvm::function_ref<void(std::vector<Tensor> &)> rule) {
  mlir::Type type = unwrap(like).getType();
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *block = builder.createBlock(&region);
  std::vector<Tensor> tensors(count);
  for (Tensor &tensor : tensors)
    tensor = wrap(block->addArgument(type, builder.getLoc()));
  rule(tensors);
  tiny::YieldOp::create(builder, llvm::map_to_vector(tensors, unwrap));
}

int64_t Trace::nextStream() {
  const std::string &path = stack.back().path;
  // The first letter keeps a parameter's initial values apart from the draws of a node.
  std::string key =
      compose(kind == tiny::FunctionKind::Init ? 'i' : 'n', streamCounts[path]++, ':', path);
  return static_cast<int64_t>(llvm::xxh3_64bits(key));
}

tiny::ResultOp Trace::addResult(tiny::ResultRole role, StringRef name, Tensor value) {
  return tiny::ResultOp::create(builder, role, name, unwrap(value));
}

void Trace::finish() {
  if (declarations.inputs.empty()) {
    function.setBatch(1);
    function.walk([](tiny::BatchAxisOp op) { op.replaceAllUsesWith(op.getInput()); });
  } else if (!wholeBatchesReasons.empty()) {
    noteWholeBatches();
  }
  unpin();
  eraseUnused(*body);
}

/// Each reason spreads to all that depends on it.
void Trace::noteWholeBatches() {
  for (mlir::Operation &op : *body) {
    mlir::StringAttr reason;
    for (Value operand : op.getOperands())
      reason = reason ? reason : wholeBatchesReasons.lookup(operand);
    if (!reason)
      continue;
    for (Value result : op.getResults())
      wholeBatchesReasons.try_emplace(result, reason);
    if (!llvm::isa<tiny::ResultOp>(op))
      continue;
    op.setAttr(function.getWholeBatchesAttrName(), reason);
    if (!function.getWholeBatches())
      function.setWholeBatchesAttr(reason);
  }
}

void Trace::unpin() {
  for (tiny::CastOp pin : pins) {
    bool isDifferentiatedBy = llvm::any_of(pin->getUses(), [](mlir::OpOperand &use) {
      return llvm::isa<tiny::GradOp>(use.getOwner()) && use.getOperandNumber() > 0;
    });
    Value input = pin.getInput();
    bool isAmbiguous = !input.hasOneUse() || input.getDefiningOp<tiny::ConstantOp>();
    if (isDifferentiatedBy && isAmbiguous)
      continue;
    pin.replaceAllUsesWith(input);
    pin.erase();
  }
  pins.clear();
}

NodeScope::NodeScope(std::string path, Place place) : trace(Trace::current(place)) {
  trace.enter(Trace::Frame::Node, std::move(path), std::move(place));
}

NodeScope::~NodeScope() { trace.leave(); }

} // namespace tinyc::dsl
