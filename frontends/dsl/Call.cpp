#include "frontends/dsl/Call.h"

namespace tinyc::dsl {
namespace {

Value splat(const Call &call, Number number, const Shape &shape, DType dtype) {
  mlir::Type element = call.element(dtype);
  if (dtype == DType::F32 || dtype == DType::Bool)
    return call->splat(shape, element,
                       dtype == DType::F32 ? number.as<double>() : number.as<bool>());
  // Too large an integer wraps around, as in PyTorch.
  llvm::APInt bits = llvm::APInt(64, number.as<int64_t>()).trunc(element.getIntOrFloatBitWidth());
  return tiny::ConstantOp::create(
      call.builder(),
      mlir::DenseElementsAttr::get(mlir::RankedTensorType::get(shape, element), bits));
}

void requireSizes(const Call &call, ArrayRef<int64_t> shape) {
  int64_t elements = 1;
  for (int64_t size : shape) {
    if (size < 1)
      call.trace.fail(compose("every size must be at least 1, but the shape is ", shape.vec()));
    if (size > maxElements / elements)
      call.trace.fail(compose("a tensor of shape ", shape.vec(), " is over the limit of ",
                              maxElements, " elements"));
    elements *= size;
  }
}

void requireRank(const Call &call, int64_t rank) {
  call.require(rank <= maxRank, "a tensor of ", rank, " axes is over the limit of ", maxRank);
}

/// Booleans, integers and floats.
int categoryOf(DType dtype) { return dtype == DType::F32 ? 2 : dtype != DType::Bool; }

} // namespace

Call::Call(StringRef name, const Operand &first) : Call(name, Place(first.where)) {}

Call::Call(StringRef name, const Place &place) : trace(Trace::current(place)) {
  const Trace::Frame &frame = trace.frames().back();
  hasFrame = frame.kind == Trace::Frame::Scope;
  requireAt(hasFrame ? place : frame.place, trace.opCount <= maxOps,
            "the graph is over the limit of ", maxOps, " primitive operations");
  if (hasFrame)
    trace.enter(Trace::Frame::Node, frame.prefix + name.str(), place);
  ++trace.callDepth;
}

Call::~Call() {
  --trace.callDepth;
  if (hasFrame)
    trace.leave();
}

void Call::requireWithin(StringRef attribute, int64_t number, int64_t least, int64_t most) const {
  require(number >= least, "'", attribute, "' must be at least ", least, ", not ", number);
  require(number <= most, "'", attribute, "' is ", number, ", over the limit of ", most);
}

void Call::requireProbability(StringRef attribute, double number) const {
  require(number >= 0 && number <= 1, "'", attribute, "' must be from 0 to 1, not ", number);
}

void Call::requireValid(const Shape &shape) const {
  if (trace.callDepth == 1)
    requireRank(*this, std::ssize(shape));
  requireSizes(*this, shape);
}

int64_t Call::axis(int64_t dim, Tensor of, StringRef attribute) const {
  int64_t rank = std::max<int64_t>(of.dim(), 1);
  require(dim >= -rank && dim < rank, "'", attribute, "' is ", dim, ", but the axes of shape ", of,
          " are ", -rank, " to ", rank - 1);
  return dim < 0 ? dim + rank : dim;
}

Shape Call::axes(const Ints &dims, Tensor of, StringRef attribute) const {
  Shape found;
  for (int64_t dim : dims.values) {
    int64_t next = axis(dim, of, attribute);
    require(!llvm::is_contained(found, next), "'", attribute, "' lists axis ", next, " twice");
    found.push_back(next);
  }
  return of.dim() == 0 ? Shape() : found;
}

Tensor Call::tensor(const Operand &operand) const {
  if (const auto *number = std::get_if<Number>(&operand.value))
    return wrap(splat(*this, *number, {}, dtypeOf(operand)));
  return wrap(Trace::unwrap(std::get<Tensor>(operand.value)));
}

Tensor Call::floats(const Operand &operand, StringRef what) const {
  require(dtypeOf(operand) == DType::F32, what, " must be f32, not ", dtypeOf(operand),
          "; cast it first");
  return tensor(operand);
}

Tensor Call::indices(const Operand &operand, StringRef what) const {
  require(categoryOf(dtypeOf(operand)) == 1, what, " must hold integers, not ", dtypeOf(operand));
  return to(operand, DType::I64);
}

Tensor Call::checked(Tensor index, int64_t size, StringRef what, Tensor exempt) const {
  // An expanded index is checked once, and not at each of its repeats.
  if (auto repeated = trace.unpinned(value(index)).getDefiningOp<tiny::BroadcastOp>();
      repeated && !exempt.defined())
    return wrap(builder().broadcast(value(checked(wrap(repeated.getInput()), size, what)),
                                    index.shape(), repeated.getAxes()));
  Tensor valid = index >= 0 && index < size;
  return checked(index, exempt.defined() ? valid || exempt : valid, what,
                 compose("[0, ", size, ")"));
}

Tensor Call::checked(Tensor x, Tensor valid, StringRef what, StringRef range) const {
  const Trace::Frame &frame = trace.frames().back();
  std::string node =
      isNameless(frame.path) ? compose("the node on line ", frame.place.line) : quote(frame.path);
  std::string message = compose(what, " of ", node, " is outside ", range);
  return wrap(tiny::CheckOp::create(builder(), value(x), value(valid), message));
}

Value Call::stretch(const Operand &operand, const Shape &shape, DType dtype) const {
  if (const auto *number = std::get_if<Number>(&operand.value))
    return splat(*this, *number, shape, dtype);
  // Most operands fit already, and making three ops only to fold them away is slow.
  if (dtypeOf(operand) == dtype && tiny::shapeOf(value(operand)) == ArrayRef(shape))
    return value(operand);
  Value input = builder().convert(value(operand), element(dtype));
  Shape keptSizes, keptAxes;
  int64_t axis = std::ssize(shape) - tiny::rankOf(input);
  for (int64_t size : tiny::shapeOf(input)) {
    if (size == shape[axis]) {
      keptSizes.push_back(size);
      keptAxes.push_back(axis);
    }
    ++axis;
  }
  return builder().broadcast(builder().reshape(input, keptSizes), shape, keptAxes);
}

Tensor Call::result(Value value) const {
  requireSizes(*this, tiny::shapeOf(value));
  if (trace.callDepth > 1)
    return wrap(value);
  requireRank(*this, tiny::rankOf(value));
  return wrap(trace.pin(value));
}

DType dtypeOf(const Operand &operand) {
  static constexpr std::array numberTypes = {DType::Bool, DType::I64, DType::F32};
  const auto *number = std::get_if<Number>(&operand.value);
  return number ? numberTypes[number->value.index()] : std::get<Tensor>(operand.value).dtype();
}

Shape shapeOf(const Operand &operand) {
  const auto *tensor = std::get_if<Tensor>(&operand.value);
  return tensor ? tensor->shape() : Shape();
}

DType commonType(const Operand &a, const Operand &b) {
  DType first = dtypeOf(a), second = dtypeOf(b);
  bool firstIsScalar = shapeOf(a).empty();
  // A scalar can raise the category of a tensor with axes, but not its width.
  if (firstIsScalar != shapeOf(b).empty() && categoryOf(first) == categoryOf(second))
    return firstIsScalar ? second : first;
  return std::max(first, second);
}

std::optional<Shape> commonShape(const Shape &a, const Shape &b) {
  Shape common = a.size() >= b.size() ? a : b;
  for (auto [size, x, y] : llvm::zip(llvm::reverse(common), llvm::reverse(a), llvm::reverse(b))) {
    if (x != y && x != 1 && y != 1)
      return std::nullopt;
    size = std::max(x, y);
  }
  return common;
}

std::pair<int64_t, int64_t> rangeOf(DType dtype) {
  static constexpr std::array<std::pair<int64_t, int64_t>, 4> ranges = {
      {{0, 1}, {0, UINT8_MAX}, {INT32_MIN, INT32_MAX}, {INT64_MIN, INT64_MAX}}};
  return ranges[static_cast<size_t>(dtype)];
}

Shape allAxes(Tensor x) {
  Shape axes(x.dim());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

} // namespace tinyc::dsl
