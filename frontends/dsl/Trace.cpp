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

void failAt(const Place &place, const std::string &message, const std::vector<Error::Note> &notes) {
  ArrayRef<Trace::Frame> frames =
      activeTrace ? activeTrace->frames().drop_front() : ArrayRef<Trace::Frame>();
  std::string text = describe(place) + "error: ";
  if (!frames.empty())
    text += compose("'", frames.consume_back().path, "': ");
  text += message;
  for (const Error::Note &note : notes)
    text += compose('\n', describe(note.place), "note: ", note.text);
  for (const Trace::Frame &frame : llvm::reverse(frames))
    text += compose('\n', describe(frame.place), "note: inside '", frame.path, "'");
  throw Error(text, place, message, notes);
}

Trace::Trace(mlir::ModuleOp module, Declarations &declarations, tiny::FunctionKind kind,
             int64_t batch, const Place &place)
    : declarations(declarations), kind(kind), batch(batch),
      builder(toLocation(module.getContext(), "", place), module.getContext()), id(++tracesBegun),
      outer(activeTrace) {
  builder.setInsertionPointToEnd(module.getBody());
  function = tiny::FunctionOp::create(builder, kind, batch);
  body = function.getBody();
  builder.setInsertionPointToEnd(body);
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
  stack.push_back(
      {kind, std::move(path), std::move(place), parent.prefix, parent.isShared, location});
  updateLocation();
}

void Trace::enterNamed(const Name &name, Place place) {
  enter(Frame::Scope, stack.back().prefix + name.text, std::move(place));
  stack.back().prefix = stack.back().path + ".";
  stack.back().isShared |= name.is_shared;
}

void Trace::leave() {
  stack.pop_back();
  updateLocation();
}

void Trace::mark(std::function<mlir::Location(mlir::Location)> wrap) {
  marks.push_back(std::move(wrap));
  updateLocation();
}

void Trace::unmark() {
  marks.pop_back();
  updateLocation();
}

void Trace::updateLocation() {
  const mlir::Location own = stack.back().location;
  builder.setLoc(marks.empty() ? own : marks.back()(own));
}

void Trace::fail(const std::string &message) const { failAt(stack.back().place, message); }

Value Trace::unwrap(Tensor tensor) {
  const Trace *trace = activeTrace;
  const Place &place = trace ? trace->stack.back().place : nowhere;
  requireAt(place, tensor.defined(), "a tensor is used before it has a value");
  requireAt(place, trace && trace->id == tensor.trace,
            "a tensor is used outside the run of the model's function that made it");
  Value value = Value::getFromOpaquePointer(tensor.value);
  mlir::Region *home = value.getParentRegion();
  requireAt(place, home->isAncestor(trace->builder.getInsertionBlock()->getParent()),
            "a tensor is used outside the ",
            llvm::isa<tiny::ScanOp>(home->getParentOp()) ? "loop" : "update", " that made it");
  return value;
}

Value Trace::pin(Value value) {
  --opCount;
  auto op = tiny::CastOp::create(builder, value.getType(), value);
  pins.insert(op);
  return op;
}

Value Trace::unpinned(Value value) const {
  while (pins.contains(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

mlir::Operation *Trace::clone(mlir::Operation *op, mlir::IRMapping &mapping) {
  mlir::Operation *copy = builder.clone(*op, mapping);
  op->walk([&](tiny::CastOp cast) {
    if (pins.contains(cast))
      pins.insert(mapping.lookup(cast.getResult()).getDefiningOp());
  });
  return copy;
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
  if (isInLoop())
    fail("'whitening' cannot be used inside a loop");
  return tiny::ResultOp::create(builder, role, name, unwrap(value));
}

void Trace::finish() {
  if (declarations.inputs.empty()) {
    function.setBatch(1);
    function.walk([](mlir::Operation *op) {
      if (llvm::isa<tiny::BatchAxisOp, tiny::WholeBatchesOp>(op))
        op->replaceAllUsesWith(op->getOperands());
    });
  }
  unpin();
  eraseUnused(*body);
}

void Trace::unpin() {
  for (mlir::Operation *op : pins) {
    auto pin = llvm::cast<tiny::CastOp>(op);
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
