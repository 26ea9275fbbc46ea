// Declaring and finding parameters, buffers and inputs.

#include "frontends/dsl/Layer.h"

#include "frontends/dsl/Init.h"
#include "frontends/dsl/Spelling.h"

#include "llvm/Support/JSON.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

Tensor findShared(const Call &call, const StateDeclaration &wanted) {
  Tensor found = call.trace.state.lookup(wanted.name);
  call.require(found.defined(), "there is no '", wanted.name,
               "' to share, and sharing creates nothing");
  call.require(found.shape() == wanted.shape && found.dtype() == wanted.dtype, "cannot share '",
               wanted.name, "' of shape ", found, ", since this use needs ", wanted.shape);
  return found;
}

Tensor declareOrShare(const Call &call, const StateDeclaration &declaration, bool isShared) {
  return isShared ? findShared(call, declaration) : declare(call, declaration);
}

/// Null unless `value` is a parameter or a buffer, as it is.
tiny::ReadOp stateBehind(Value value) {
  while (llvm::isa_and_nonnull<tiny::CastOp, tiny::WholeBatchesOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value.getDefiningOp<tiny::ReadOp>();
}

void refuseWhitening(const Call &call, const Init &init) {
  call.require(!std::holds_alternative<Whitening>(init),
               "'whitening' is only for the weight of a convolution that is neither grouped nor "
               "transposed");
}

} // namespace

Tensor dsl::declare(const Call &call, const StateDeclaration &declaration) {
  Trace &trace = call.trace;
  const std::string &name = declaration.name;
  requireValidName(call.place(), name);
  call.require(!trace.isInRule(), "an optimizer's rule cannot declare '", name, "'; use a slot");
  call.require(!trace.state.contains(name), "'", name,
               "' is already declared; choose another name, or share it");
  call.requireValid(declaration.shape);
  checkInit(call, declaration.init, declaration.shape);
  call.require(!training() || !std::holds_alternative<Whitening>(declaration.init) ||
                   trace.declarations.state.find(name),
               "'whitening' needs its convolution outside training too");
  const StateDeclaration &first = trace.declarations.state.insert(declaration);
  call.require(first.shape == declaration.shape && first.dtype == declaration.dtype, "'", name,
               "' has shape ", declaration.shape, " in training, but ", first.shape, " outside it");
  auto type = mlir::RankedTensorType::get(first.shape, call.element(first.dtype));
  return trace.state[name] = call.wrap(tiny::ReadOp::create(call.builder(), type, name));
}

void dsl::requireValidName(const Place &place, StringRef name) {
  requireAt(place, !name.empty(), "the name is empty");
  requireAt(place, llvm::json::isUTF8(name) && !name.contains('\0'),
            "a name must be UTF-8 text without a null character");
  requireAt(place, name != "__metadata__", "safetensors files reserve the name '", name, "'");
}

Layer::Layer(StringRef op, const Name &name, const Operand &x)
    : Call(name.text.empty() ? op : name.text, x), hasName(!name.text.empty()),
      isShared(name.is_shared || trace.frames().back().isShared),
      path(trace.frames().back().prefix + name.text) {}

Tensor Layer::own(StringRef role, StateDeclaration declaration) const {
  require(hasName, "a layer that owns a '", role, "' needs a name");
  declaration.name = nameOf(role);
  declaration.place = place();
  return alias(role, declareOrShare(*this, declaration, isShared));
}

Tensor Layer::alias(StringRef role, Tensor tensor) const {
  tiny::ReadOp read = stateBehind(value(tensor));
  std::string name = compose(trace.frames().back().path, '.', role);
  if (read && hasName && !isNameless(trace.frames().back().path) && read.getState() != name)
    trace.declarations.aliases.emplace(std::move(name), read.getState());
  return tensor;
}

Tensor Layer::optional(StringRef role, const Weight &given, const Shape &shape,
                       const Init &byDefault, bool canWhiten) const {
  if (const auto *tied = std::get_if<Tensor>(&given)) {
    require(tied->shape() == shape, "'", role, "' must have shape ", shape, ", not ", *tied);
    return alias(role, floats(*tied, compose("'", role, "'")));
  }
  const auto *options = std::get_if<ParameterOptions>(&given);
  if (!options && !std::get<bool>(given))
    return {};
  Init init = options ? options->init.value_or(byDefault) : byDefault;
  if (!canWhiten)
    refuseWhitening(*this, init);
  return own(role, {.name = "",
                    .kind = tiny::StateKind::Parameter,
                    .shape = shape,
                    .init = init,
                    .isTrainable = !options || options->trainable});
}

Tensor Layer::weight(const Weight &given, const Shape &shape, const Init &byDefault,
                     bool canWhiten) const {
  Tensor found = optional("weight", given, shape, byDefault, canWhiten);
  require(found.defined(), "this layer cannot do without its 'weight'");
  return found;
}

Tensor Layer::buffer(StringRef role, const Shape &shape, DType dtype, double init) const {
  return own(role, {"", tiny::StateKind::Buffer, shape, dtype, init});
}

void Layer::zeroEntry(const Weight &given, int64_t entry) const {
  if (!isShared && !std::holds_alternative<Tensor>(given))
    trace.declarations.zeroEntries[nameOf("weight")] = entry;
}

bool Layer::whitens(const Weight &given) const {
  const auto *options = std::get_if<ParameterOptions>(&given);
  return !isShared && options && options->init && std::holds_alternative<Whitening>(*options->init);
}

Tensor Layer::track(Tensor x, Tensor buffer, llvm::function_ref<Tensor(Tensor)> rule) const {
  require(!trace.isInLoop(), "running statistics cannot be kept inside a loop; set "
                             "'track_running_stats' to false");
  StringRef name = value(buffer).getDefiningOp<tiny::ReadOp>().getState();
  auto op = tiny::TrackOp::create(builder(), name, value(x));
  trace.buildRule(op.getRule(), buffer, 1,
                  [&](std::vector<Tensor> &old) { old[0] = rule(old[0]); });
  return wrap(op);
}

Uniform dsl::defaultInit(const Call &call, const Shape &weightShape) {
  call.requireValid(weightShape);
  double bound = 1 / std::sqrt(fanIn(weightShape));
  return {-bound, bound};
}

Scope::Scope(const Name &name, const Place &place) : trace(Trace::current(place)) {
  requireValidName(place, name.text);
  trace.enterNamed(name, place);
}

Scope::~Scope() { trace.leave(); }

Recompute::Recompute(const Place &place) : trace(Trace::current(place)) {
  trace.mark([block = ++trace.recomputedBlocks](mlir::Location location) {
    return tiny::inRecomputedBlock(location, block);
  });
}

Recompute::~Recompute() { trace.unmark(); }

Tensor parameter(const Name &name, const Shape &shape, const ParameterOptions &options,
                 const Place &place) {
  Call call(name.text.empty() ? "parameter" : name.text, place);
  requireValidName(call.place(), name.text);
  Init init = options.init.value_or(0.0);
  refuseWhitening(call, init);
  const Trace::Frame &frame = call.trace.frames().back();
  StateDeclaration declaration = {frame.prefix + name.text,
                                  tiny::StateKind::Parameter,
                                  shape,
                                  DType::F32,
                                  init,
                                  options.trainable,
                                  frame.place};
  return declareOrShare(call, declaration, name.is_shared || frame.isShared);
}

Tensor buffer(const Name &name, const Shape &shape, const BufferOptions &options,
              const Place &place) {
  Call call(name.text.empty() ? "buffer" : name.text, place);
  requireValidName(call.place(), name.text);
  refuseWhitening(call, options.init);
  const Trace::Frame &frame = call.trace.frames().back();
  StateDeclaration declaration = {.name = frame.prefix + name.text,
                                  .kind = tiny::StateKind::Buffer,
                                  .shape = shape,
                                  .dtype = options.dtype,
                                  .init = options.init,
                                  .place = frame.place,
                                  .isAssignable = true};
  return declareOrShare(call, declaration, name.is_shared || frame.isShared);
}

void assign(Operand target, Operand value) {
  Call call("assign", target);
  Trace &trace = call.trace;
  tiny::ReadOp read = stateBehind(call.value(target));
  const StateDeclaration *state = read ? trace.declarations.state.find(read.getState()) : nullptr;
  call.require(state && state->isAssignable,
               "the first operand must be one of the model's own buffers");
  call.require(!trace.isInLoop() && !trace.isInRule(),
               "a buffer cannot be assigned inside a loop or an optimizer's rule");
  if (!training())
    return;
  call.require(commonShape(shapeOf(value), state->shape) == state->shape, "a value of shape ",
               shapeOf(value), " does not fit the buffer '", state->name, "' of shape ",
               state->shape);
  for (auto earlier : trace.ops().getOps<tiny::WriteOp>())
    call.require(earlier.getState() != state->name, "'", state->name, "' is assigned twice");
  tiny::WriteOp::create(call.builder(), state->name,
                        call.stretch(value, state->shape, state->dtype));
}

Tensor state(const std::string &name, const Place &place) {
  Call call("state", place);
  for (const Trace::Frame &frame : llvm::reverse(call.trace.frames()))
    if (std::optional<Tensor> found = findState(frame.prefix + name))
      return *found;
  auto known = llvm::to_vector(call.trace.state.keys());
  llvm::sort(known);
  call.trace.fail(
      compose("no parameter or buffer is named ", quote(name), " so far", suggest(name, known)));
}

std::optional<Tensor> dsl::findState(const std::string &name) {
  Tensor found = Trace::current({}).state.lookup(name);
  return found.defined() ? std::optional(found) : std::nullopt;
}

Tensor input(const std::string &name, const Shape &row_shape, DType dtype, const Place &place) {
  Call call(name.empty() ? "input" : name, place);
  Trace &trace = call.trace;
  requireValidName(call.place(), name);
  call.require(!trace.isInRule(), "an optimizer's rule cannot declare an input");
  call.require(!trace.inputs.contains(name), "the input '", name, "' is already declared");
  Shape shape = row_shape;
  shape.insert(shape.begin(), trace.batch);
  call.requireValid(shape);
  const InputDeclaration &first =
      trace.declarations.inputs.insert({name, row_shape, dtype, call->getLoc()});
  call.require(first.rowShape == row_shape && first.dtype == dtype, "a row is ", dtype, " ",
               row_shape, " in training, but ", first.dtype, " ", first.rowShape, " outside it");
  auto type = mlir::RankedTensorType::get(shape, call.element(dtype));
  return trace.inputs[name] = call.wrap(tiny::InputOp::create(call.builder(), type, name));
}

} // namespace tinyc
