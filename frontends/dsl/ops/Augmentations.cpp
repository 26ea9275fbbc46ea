// Random changes to the rows of a training batch. Arguments are checked outside training too.

#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// The shape of one number per row of `x`, which broadcasts to it.
Shape perRow(Tensor x) {
  Shape shape(x.dim(), 1);
  shape[0] = x.size(0);
  return shape;
}

/// Each element's place along `axis`, in a shape that broadcasts to `x`.
Tensor placesAlong(Tensor x, int64_t axis) {
  return appendAxes(arange(x.size(axis)), x.dim() - 1 - axis);
}

Tensor readImages(const Call &call, const Operand &x) {
  Tensor images = call.tensor(x);
  call.require(images.dim() >= 3, "the images need a batch axis and two more, but have shape ",
               images);
  return images;
}

/// Whether `x` follows from nothing but inputs that hold classes, as a picture's mask does.
bool isMask(const Call &call, Tensor x) {
  llvm::SetVector<mlir::Operation *> ancestors;
  if (mlir::Operation *producer = call.value(x).getDefiningOp())
    ancestors.insert(producer);
  bool hasInput = false;
  for (size_t next = 0; next < ancestors.size(); ++next) {
    if (auto input = llvm::dyn_cast<tiny::InputOp>(ancestors[next])) {
      const mlir::Type element = tiny::elementOf(input);
      hasInput = true;
      if ((element.isF32() || element.isInteger(8)) &&
          call.trace.declarations.classCounts.lookup(input.getInputName()) == 0)
        return false;
    }
    for (Value operand : ancestors[next]->getOperands())
      if (mlir::Operation *producer = operand.getDefiningOp())
        ancestors.insert(producer);
  }
  return hasInput;
}

/// The random numbers of one `kind` of change to `x`, one for each row. Changes that name the same
/// `draws` get the same ones. Without a name, a mask's n-th change goes with a picture's n-th.
Tensor drawFor(const Call &call, Tensor x, const std::string &kind, const std::string &draws,
               llvm::function_ref<Tensor(const Shape &)> draw) {
  Trace &trace = call.trace;
  const std::string key = draws.empty()
                              ? compose(kind, '#', trace.changeCounts[kind][isMask(call, x)]++)
                              : compose(kind, ':', draws);
  Tensor &numbers = trace.sharedDraws[key];
  if (!numbers.defined() || numbers.size(0) != x.size(0))
    numbers = draw({x.size(0)});
  return reshape(numbers, perRow(x));
}

/// Shifts each row along `axis`, by up to `padding` either way. No padded copy is made.
Tensor shiftRandomly(const Call &call, Tensor x, int64_t axis, int64_t padding, PadMode mode,
                     const std::string &draws) {
  int64_t size = x.size(axis), last = size - 1;
  Tensor shift = drawFor(
      call, x, compose("crop ", x.dim() - axis, " by ", padding), draws,
      [&](const Shape &rows) { return integersPerRow(call, rows, 2 * padding + 1) - padding; });
  Tensor source = placesAlong(x, axis) + shift;
  if (mode == PadMode::Reflect)
    return gatherAlong(call, x, axis, last - abs(last - abs(source)), size);
  if (mode == PadMode::Circular)
    return gatherAlong(call, x, axis, remainder(source, size), size);
  Tensor shifted = gatherAlong(call, x, axis, clamp(source, {.min = 0, .max = last}), size);
  if (mode == PadMode::Replicate)
    return shifted;
  return where(source >= 0 && source <= last, shifted, false);
}

/// True in a run of `length` elements along `axis`, which each row places at random.
Tensor randomRun(const Call &call, Tensor x, int64_t axis, int64_t length) {
  Tensor start = integersPerRow(call, perRow(x), x.size(axis) - length + 1);
  Tensor offset = placesAlong(x, axis) - start;
  return offset >= 0 && offset < length;
}

} // namespace

Tensor dropout(Operand x, double p) {
  Call call("dropout", x);
  call.requireProbability("p", p);
  Tensor input = call.floats(x);
  if (!training() || p == 0)
    return call.result(input);
  Tensor isKept = uniformPerRow(call, input.shape()) >= p;
  return call.result(where(isKept, input * (p < 1 ? 1 / (1 - p) : 0), 0));
}

Tensor random_flip(Operand x, int64_t dim, double p, const std::string &draws) {
  Call call("random_flip", x);
  call.requireProbability("p", p);
  Tensor input = call.tensor(x);
  int64_t axis = call.axis(dim, input);
  call.require(axis > 0, "'dim' must be an axis within a row, and not the first of shape ", input);
  if (!training())
    return call.result(input);
  Tensor isFlipped = drawFor(call, input, "flip", draws,
                             [&](const Shape &rows) { return uniformPerRow(call, rows); }) < p;
  return call.result(where(isFlipped, flip(input, axis), input));
}

Tensor random_crop(Operand x, int64_t padding, PadMode mode, const std::string &draws) {
  Call call("random_crop", x);
  call.requireWithin("padding", padding, 0);
  Tensor images = readImages(call, x);
  call.require(mode != PadMode::Reflect || padding < std::min(images.size(-2), images.size(-1)),
               "cannot reflect ", padding, " elements along the last two axes of ", images);
  if (training() && padding > 0)
    for (int64_t axis : {images.dim() - 2, images.dim() - 1})
      images = shiftRandomly(call, images, axis, padding, mode, draws);
  return call.result(images);
}

Mixed cutmix(Operand images, Operand probabilities, CutmixOptions options) {
  Call call("cutmix", images);
  Tensor x = readImages(call, images), labels = call.floats(probabilities, "the probabilities");
  int64_t rows = x.size(0), height = x.size(-2), width = x.size(-1), size = options.size;
  call.require(labels.dim() > 0 && labels.size(0) == rows, "the images ", x,
               " and the probabilities ", labels, " differ in their rows");
  call.require(size >= 0 && size <= std::min(height, width), "a square of 'size' ", size,
               " does not fit the images ", x);
  call.requireWithin("from_step", options.from_step, 0, INT64_MAX);
  if (!training() || rows == 1)
    return {call.result(x), call.result(labels)};

  Tensor partner = arange(rows) + 1 + integersPerRow(call, {rows}, rows - 1);
  partner = where(partner < rows, partner, partner - rows);
  auto ofPartner = [&](Tensor own) {
    return gatherAlong(call, own, 0, reshape(partner, perRow(own)), rows);
  };
  Tensor isOn = step() >= options.from_step;
  Tensor inRows = isOn && randomRun(call, x, x.dim() - 2, size);
  Tensor inSquare = inRows && randomRun(call, x, x.dim() - 1, size);
  Tensor share = where(isOn, static_cast<double>(size * size) / (height * width), 0);
  return {call.result(where(inSquare, ofPartner(x), x)),
          call.result(labels + share * (ofPartner(labels) - labels))};
}

} // namespace tinyc
