// Ops without operands, and the declarations about the batch and the data.

#include "frontends/dsl/ops/Shared.h"

#include <cmath>
#include <numbers>

namespace tinyc {

using namespace dsl;

namespace {

llvm::APInt toInteger(const Call &call, Number number, DType dtype) {
  if (dtype == DType::Bool)
    return {1, number.as<bool>()};
  auto [least, most] = rangeOf(dtype);
  bool converts =
      !std::holds_alternative<double>(number.value) || std::abs(number.as<double>()) < 0x1p63;
  call.require(converts && number.as<int64_t>() >= least && number.as<int64_t>() <= most,
               number.as<double>(), " does not fit ", dtype);
  return llvm::APInt(64, number.as<int64_t>()).trunc(call.element(dtype).getIntOrFloatBitWidth());
}

Tensor draw(const Call &call, const Shape &shape, DType dtype, bool perRow) {
  auto type = mlir::RankedTensorType::get(shape, call.element(dtype));
  auto [offset, stream] = randomSource(call, type.getNumElements(), perRow);
  return call.wrap(tiny::RandomOp::create(call.builder(), type, offset, stream));
}

} // namespace

RandomSource dsl::randomSource(const Call &call, int64_t elements, bool perRow) {
  // 2^64 over the golden ratio: its multiples stay far apart as they wrap around.
  constexpr auto iterationStride = static_cast<int64_t>(0x9E3779B97F4A7C15);
  Trace &trace = call.trace;
  Tensor offset = call.tensor(0);
  if (perRow)
    offset = call.wrap(call->control(tiny::ControlValue::RowOffset)) *
             llvm::divideCeilSigned(elements, trace.batch);
  if (trace.iteration.defined())
    offset += trace.iteration * iterationStride;
  return {call.value(offset), trace.nextStream()};
}

Tensor constant(const std::vector<Number> &values, const Shape &shape, DType dtype,
                const Place &place) {
  Call call("constant", place);
  call.requireValid(shape);
  auto type = mlir::RankedTensorType::get(shape, call.element(dtype));
  call.require(values.size() == 1 || std::ssize(values) == type.getNumElements(), "shape ", shape,
               " needs ", type.getNumElements(), " values or one, not ", values.size());
  auto collect = [&](auto convert) {
    return mlir::DenseElementsAttr::get(type, ArrayRef(llvm::map_to_vector(values, convert)));
  };
  mlir::DenseElementsAttr elements =
      dtype == DType::F32 ? collect([](Number number) { return number.as<float>(); })
                          : collect([&](Number number) { return toInteger(call, number, dtype); });
  return call.result(tiny::ConstantOp::create(call.builder(), elements));
}

Tensor arange(int64_t end, const Place &place) {
  Call call("arange", place);
  call.requireWithin("end", end, 1);
  return call.result(call->iota({end}, 0, call.element(DType::I64)));
}

Tensor dsl::positions(const Call &call, int64_t size) {
  return call.wrap(
      call->iota({size}, 0, call.element(size <= INT32_MAX ? DType::I32 : DType::I64)));
}

Tensor step(const Place &place) {
  Call call("step", place);
  if (call.trace.updateCount.defined())
    return call.result(call.trace.updateCount);
  return call.result(call->control(tiny::ControlValue::Step));
}

Tensor dsl::uniformPerRow(const Call &call, const Shape &shape) {
  return draw(call, shape, DType::F32, /*perRow=*/true);
}

Tensor dsl::integersPerRow(const Call &call, const Shape &shape, int64_t end) {
  Tensor bits = draw(call, shape, DType::I64, /*perRow=*/true);
  return bits - call.wrap(call->div(call.value(bits), call->integer(end))) * end;
}

Tensor rand(const Shape &shape, RandomOptions options, const Place &place) {
  Call call("rand", place);
  call.requireValid(shape);
  call.require(!options.per_row || !shape.empty(), "a scalar has no rows to draw for");
  const Trace &trace = call.trace;
  // A model may spell its batch size out, and its rows still must not repeat their draws.
  bool looksPerRow = !trace.inputs.empty() && !shape.empty() && shape[0] == trace.batch;
  Tensor draws = draw(call, shape, DType::F32, options.per_row || looksPerRow);
  bool shrinks = options.per_row && shape[0] % trace.batch == 0;
  return call.result(shrinks ? batch_axis(draws) : draws);
}

/// By the Box–Muller transform.
Tensor randn(const Shape &shape, RandomOptions options, const Place &place) {
  Call call("randn", place);
  Tensor radius = sqrt(-2 * log(1 - rand(shape, options)));
  return call.result(radius * cos(2 * std::numbers::pi * rand(shape, options)));
}

bool training() {
  const Trace *trace = Trace::active();
  return trace && trace->kind == tiny::FunctionKind::Step;
}

Tensor batch_axis(Operand x, int64_t dim) {
  Call call("batch_axis", x);
  Tensor input = call.tensor(x);
  int64_t axis = call.axis(dim, input);
  call.require(input.size(axis) % call.trace.batch == 0, "axis ", axis, " of shape ", input,
               " is no multiple of the batch, ", call.trace.batch);
  if (training())
    return call.result(input);
  return call.result(tiny::BatchAxisOp::create(call.builder(), call.value(input), axis));
}

Tensor whole_batches(Operand x, const std::string &reason) {
  Call call("whole_batches", x);
  call.require(!reason.empty(), "the reason is empty");
  if (training())
    return call.result(call.value(x));
  return call.result(tiny::WholeBatchesOp::create(call.builder(), call.value(x), reason));
}

Tensor checked(Operand x, Operand condition, const std::string &message) {
  Call call("checked", x);
  call.require(dtypeOf(condition) == DType::Bool &&
                   commonShape(shapeOf(x), shapeOf(condition)) == shapeOf(x),
               "the condition must be bool, and broadcast to ", shapeOf(x));
  return call.result(tiny::CheckOp::create(
      call.builder(), call.value(x), call.stretch(condition, shapeOf(x), DType::Bool), message));
}

} // namespace tinyc
