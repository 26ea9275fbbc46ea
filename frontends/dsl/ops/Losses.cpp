// Losses and metrics.

#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// Leaves out what is ignored. A mean divides by the targets' `weights`, if they have any, and over
/// nothing it is 0.
Tensor reduceCounted(Tensor losses, Tensor isIgnored, Reduction reduction, Tensor weights = {}) {
  losses = where(isIgnored, 0, losses);
  if (reduction != Reduction::Mean)
    return reduceLosses(losses, reduction);
  Tensor total = sum(losses);
  if (!weights.defined())
    return total / maximum(sum(where(isIgnored, 0.0, 1.0)), 1);
  Tensor counted = sum(where(isIgnored, 0.0, weights));
  return total / where(counted == 0, 1, counted);
}

/// The scores of a single example have only the one axis.
int64_t classAxis(const Call &call, Tensor scores, int64_t dim) {
  call.require(scores.dim() > 0, "the scores are a scalar, and have no classes");
  return scores.dim() == 1 ? 0 : call.axis(dim, scores);
}

Tensor classIndices(const Call &call, const Operand &target, Tensor scores, int64_t axis) {
  Tensor classes = call.indices(target, "the target");
  Shape expected = scores.shape();
  expected.erase(expected.begin() + axis);
  call.require(classes.shape() == expected, "for scores ", scores, " with their classes on axis ",
               axis, ", the target must have shape ", expected, ", not ", classes);
  return classes;
}

/// With axes that line it up with the classes of `scores`. Undefined if `weight` is.
Tensor classWeights(const Call &call, Tensor weight, Tensor scores, int64_t axis) {
  if (!weight.defined())
    return {};
  call.require(weight.shape() == Shape{scores.size(axis)},
               "'weight' needs one number for each of the ", scores.size(axis),
               " classes, but has shape ", weight);
  return appendAxes(call.floats(weight, "'weight'"), scores.dim() - 1 - axis);
}

/// A masked sum picks each target's entry: unlike a gather's, its gradient fuses with the softmax.
Tensor negativeLogLikelihood(const Call &call, Tensor logProbabilities, const Operand &target,
                             const CrossEntropyOptions &options) {
  int64_t axis = classAxis(call, logProbabilities, options.dim), size = logProbabilities.size(axis);
  Tensor classes = classIndices(call, target, logProbabilities, axis);
  Tensor isIgnored = classes == options.ignore_index;
  Tensor isTarget = indicate(call, call.checked(classes, size, "a class", isIgnored), size, axis);
  Tensor weight = classWeights(call, options.weight, logProbabilities, axis), ownWeight;
  if (weight.defined()) {
    logProbabilities *= weight;
    ownWeight = sum(where(isTarget, weight, 0), axis);
  }
  Tensor likelihood = sum(where(isTarget, logProbabilities, 0), axis);
  if (double smoothing = options.label_smoothing; smoothing > 0) {
    Tensor total = sum(logProbabilities, axis);
    likelihood = likelihood * (1 - smoothing) + total * (smoothing / size);
  }
  return reduceCounted(-likelihood, isIgnored, options.reduction, ownWeight);
}

void noteClasses(const Call &call, Tensor scores, const Operand &target, int64_t axis) {
  if (!call.trace.isInLoop())
    call.trace.classifications.push_back(
        {call.value(scores), call.value(target), scores.size(axis), axis});
}

void noteTwoClasses(const Call &call, Tensor score, Tensor target) {
  if (!call.trace.isInLoop())
    call.trace.classifications.push_back({call.value(score), call.value(target), 2});
}

/// Whether there is one score for each label.
bool isBinary(const Call &call, Tensor scores, const Operand &target, int64_t dim) {
  if (scores.dim() <= 1)
    return scores.numel() == llvm::product_of(shapeOf(target));
  return scores.size(call.axis(dim, scores)) == 1;
}

Tensor binaryAccuracy(const Call &call, Tensor scores, const Operand &target, int64_t ignored) {
  Tensor labels = to(target, DType::F32);
  call.require(squeeze(labels).shape() == squeeze(scores).shape(), "for the single logits ", scores,
               ", the target needs one label each, but has shape ", labels);
  labels = reshape(labels, scores.shape());
  noteTwoClasses(call, scores, labels);
  Tensor isIgnored = labels == ignored;
  labels = call.checked(labels, (labels >= 0 && labels <= 1) || isIgnored, "a label", "[0, 1]");
  const double threshold = isProbability(call.value(scores)) ? 0.5 : 0;
  Tensor isRight = where(labels > 0.5, scores > threshold, scores <= threshold);
  return reduceCounted(to(isRight, DType::F32), isIgnored, Reduction::Mean);
}

/// The operands of a loss that compares them element by element.
std::pair<Tensor, Tensor> pairUp(const Call &call, const Operand &x, const Operand &target) {
  call.require(shapeOf(x) == shapeOf(target), "the operands must have the same shape, not ",
               shapeOf(x), " and ", shapeOf(target));
  return {to(x, DType::F32), to(target, DType::F32)};
}

} // namespace

Tensor dsl::reduceLosses(Tensor losses, Reduction reduction) {
  if (reduction == Reduction::None)
    return losses;
  return reduction == Reduction::Sum ? sum(losses) : mean(losses);
}

Tensor cross_entropy(Operand scores, Operand target, CrossEntropyOptions options) {
  Call call("cross_entropy", scores);
  call.requireProbability("label_smoothing", options.label_smoothing);
  Tensor input = call.floats(scores, "the scores");
  int64_t axis = classAxis(call, input, options.dim);
  noteClasses(call, input, target, axis);
  Tensor logProbabilities = log_softmax(input, axis);
  if (dtypeOf(target) != DType::F32)
    return call.result(negativeLogLikelihood(call, logProbabilities, target, options));

  Tensor probabilities = call.tensor(target);
  call.require(probabilities.shape() == input.shape(),
               "a target of type f32 holds probabilities, and needs the shape of the scores, ",
               input, ", not ", probabilities, "; class indices need an integer type");
  call.require(options.ignore_index < 0, "'ignore_index' goes only with class indices");
  if (double smoothing = options.label_smoothing; smoothing > 0)
    probabilities = probabilities * (1 - smoothing) + smoothing / input.size(axis);
  if (Tensor weight = classWeights(call, options.weight, input, axis); weight.defined())
    probabilities *= weight;
  return call.result(reduceLosses(-sum(logProbabilities * probabilities, axis), options.reduction));
}

Tensor nll_loss(Operand log_probabilities, Operand target, NllLossOptions options) {
  Call call("nll_loss", log_probabilities);
  Tensor input = call.floats(log_probabilities, "the scores");
  noteClasses(call, input, target, classAxis(call, input, options.dim));
  return call.result(negativeLogLikelihood(call, input, target,
                                           {.ignore_index = options.ignore_index,
                                            .reduction = options.reduction,
                                            .dim = options.dim,
                                            .weight = options.weight}));
}

Tensor mse_loss(Operand x, Operand target, Reduction reduction) {
  Call call("mse_loss", x);
  auto [actual, wanted] = pairUp(call, x, target);
  return call.result(reduceLosses(square(actual - wanted), reduction));
}

Tensor l1_loss(Operand x, Operand target, Reduction reduction) {
  Call call("l1_loss", x);
  auto [actual, wanted] = pairUp(call, x, target);
  return call.result(reduceLosses(abs(actual - wanted), reduction));
}

Tensor huber_loss(Operand x, Operand target, HuberLossOptions options) {
  Call call("huber_loss", x);
  double delta = options.delta;
  call.require(delta > 0, "'delta' must be positive, not ", delta);
  auto [actual, wanted] = pairUp(call, x, target);
  Tensor error = actual - wanted, distance = abs(error), near = 0.5 * square(error);
  Tensor far = delta * (distance - 0.5 * delta);
  return call.result(reduceLosses(where(distance < delta, near, far), options.reduction));
}

Tensor bce_with_logits(Operand x, Operand target, Reduction reduction, BceWeights weights) {
  Call call("bce_with_logits", x);
  auto [logit, wanted] = pairUp(call, x, target);
  noteTwoClasses(call, logit, wanted);
  // One choice of side for both terms keeps every derivative right at 0.
  Tensor isNegative = logit < 0;
  Tensor excess = log1p(exp(where(isNegative, logit, -logit)));
  Tensor losses = (where(isNegative, 0, 1) - wanted) * logit + excess;
  auto fitting = [&](Tensor weight, StringRef name) {
    call.require(commonShape(weight.shape(), losses.shape()) == losses.shape(), "'", name,
                 "' of shape ", weight, " does not broadcast to the operands ", losses);
    return weight;
  };
  if (weights.pos_weight.defined())
    losses += (fitting(weights.pos_weight, "pos_weight") - 1) * wanted *
              (excess - where(isNegative, logit, 0));
  if (weights.weight.defined())
    losses *= fitting(weights.weight, "weight");
  return call.result(reduceLosses(losses, reduction));
}

Tensor sigmoid_focal_loss(Operand x, Operand target, FocalLossOptions options) {
  Call call("sigmoid_focal_loss", x);
  const double alpha = options.alpha;
  call.require(alpha == -1 || (alpha >= 0 && alpha <= 1),
               "'alpha' must be from 0 to 1, or -1, not ", alpha);
  auto [logit, wanted] = pairUp(call, x, target);
  Tensor p = sigmoid(logit), missed = p * (1 - wanted) + (1 - p) * wanted;
  Tensor losses = bce_with_logits(logit, wanted, Reduction::None) * pow(missed, options.gamma);
  if (alpha >= 0)
    losses *= alpha * wanted + (1 - alpha) * (1 - wanted);
  return call.result(reduceLosses(losses, options.reduction));
}

Tensor accuracy(Operand scores, Operand target, AccuracyOptions options) {
  Call call("accuracy", scores);
  Tensor input = call.tensor(scores);
  if (isBinary(call, input, target, options.dim))
    return call.result(binaryAccuracy(call, input, target, options.ignore_index));
  int64_t axis = classAxis(call, input, options.dim);
  Tensor classes = classIndices(call, target, input, axis);
  noteClasses(call, input, classes, axis);
  Tensor isRight = to(argmax(input, axis) == classes, DType::F32);
  return call.result(reduceCounted(isRight, classes == options.ignore_index, Reduction::Mean));
}

} // namespace tinyc
