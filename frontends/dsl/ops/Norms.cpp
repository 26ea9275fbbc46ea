// The normalising layers.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// A layer's scale and shift along some neighbouring axes. Either may be undefined.
struct Affine {
  Affine(const Layer &layer, const Weight &scale, const Weight &shift, Tensor x,
         ArrayRef<int64_t> axes)
      : weight(layer.optional("weight", scale, ArrayRef(tiny::pickAxes(x.shape(), axes)), 1.0)),
        bias(layer.optional("bias", shift, ArrayRef(tiny::pickAxes(x.shape(), axes)), 0.0)),
        laterAxes(x.dim() - 1 - axes.back()) {}

  Tensor operator()(Tensor x) const {
    if (weight.defined())
      x *= appendAxes(weight, laterAxes);
    return bias.defined() ? x + appendAxes(bias, laterAxes) : x;
  }

  Tensor weight, bias;
  int64_t laterAxes;
};

Tensor readOperand(const Layer &layer, const Operand &x, int64_t leastRank, double eps) {
  requireNonNegative(layer.place(), "eps", eps);
  Tensor input = layer.floats(x);
  layer.require(input.dim() >= leastRank, "the operand needs at least ", leastRank,
                leastRank == 1 ? " axis" : " axes", ", but has shape ", input);
  return input;
}

/// The last axis, or the last few, which have the sizes `shape`.
Shape normalizedAxes(const Layer &layer, Tensor input, const Shape &shape) {
  const Shape axes = ArrayRef(allAxes(input)).take_back(std::max<size_t>(shape.size(), 1));
  layer.require(shape.empty() || ArrayRef(tiny::pickAxes(input.shape(), axes)) == ArrayRef(shape),
                "'normalized_shape' is ", shape, ", but the operand has shape ", input);
  return axes;
}

/// The statistics of each channel over the batches so far. Undefined if the layer keeps none.
struct RunningStatistics {
  RunningStatistics(const Layer &layer, Tensor input, bool areKept, double momentum)
      : layer(layer), momentum(momentum) {
    layer.requireProbability("momentum", momentum);
    if (!areKept)
      return;
    mean = layer.buffer("running_mean", {input.size(1)}, DType::F32, 0);
    variance = layer.buffer("running_var", {input.size(1)}, DType::F32, 1);
    batches = layer.buffer("num_batches_tracked", {}, DType::I64, 0);
  }

  Tensor normalize(Tensor input, Affine affine, double eps) const {
    Tensor scale = rsqrt(variance + eps);
    affine.weight = affine.weight.defined() ? affine.weight * scale : scale;
    return affine(input - appendAxes(mean, input.dim() - 2));
  }

  /// Passes `x` through. `share` is the momentum, times any correction of the statistic.
  Tensor follow(Tensor x, Tensor running, Tensor statistic, const Operand &share) const {
    Tensor change = detach(statistic) * share;
    return layer.track(x, running, [&](Tensor old) { return old * (1 - momentum) + change; });
  }

  const Layer &layer;
  double momentum;
  Tensor mean, variance, batches;
};

bool hasFrozenStatistics(const Layer &layer, const BatchNormOptions &options) {
  layer.require(options.track_running_stats || !options.freeze_running_stats,
                "'freeze_running_stats' needs 'track_running_stats'");
  if (!options.track_running_stats || options.freeze_running_stats)
    return options.freeze_running_stats;
  const std::string mean = layer.nameOf("running_mean"), variance = layer.nameOf("running_var");
  const Declarations &declarations = layer.trace.declarations;
  layer.require(declarations.isFrozen(mean) == declarations.isFrozen(variance),
                "'freeze' covers only one of '", mean, "' and '", variance,
                "'; freeze both or neither");
  return declarations.isFrozen(mean);
}

} // namespace

Normalized dsl::normalize(const Call &call, Tensor x, ArrayRef<int64_t> axes, double eps,
                          bool sync) {
  Value input = call.value(x);
  auto statistics = tiny::tensorType(input).clone(tiny::dropAxes(x.shape(), axes));
  auto op = tiny::NormalizeOp::create(call.builder(), input.getType(), statistics, statistics,
                                      input, axes, llvm::APFloat(eps), sync);
  return {call.wrap(op.getResult()), call.wrap(op.getMean()), call.wrap(op.getVariance())};
}

Tensor batch_norm(const Name &name, Operand x, const BatchNormOptions &options) {
  Layer layer("batch_norm", name, x);
  Tensor input = readOperand(layer, x, 2, options.eps);
  Affine affine(layer, options.weight, options.bias, input, 1);
  const RunningStatistics running(layer, input, options.track_running_stats, options.momentum);
  if (hasFrozenStatistics(layer, options) || (options.track_running_stats && !training()))
    return layer.result(running.normalize(input, affine, options.eps));

  int64_t samples = input.numel() / input.size(1);
  layer.require(samples > 1 || !training(),
                "training needs more than one value per channel, but the shape is ", input);
  bool sync = options.sync && training();
  layer.require(!sync || !layer.trace.isInLoop(), "'sync' cannot be used inside a loop");
  auto [result, mean, variance] =
      normalize(layer, input, tiny::otherAxes(input.dim(), 1), options.eps, sync);
  if (options.track_running_stats) {
    result = running.follow(result, running.mean, mean, options.momentum);
    if (sync) {
      Tensor pooled = layer.wrap(layer->control(tiny::ControlValue::Ranks)) * samples;
      result = running.follow(result, running.variance, variance,
                              options.momentum * pooled / (pooled - 1));
    } else {
      result = running.follow(result, running.variance, variance,
                              options.momentum * samples / (samples - 1));
    }
    result = layer.track(result, running.batches, [](Tensor old) { return old + 1; });
  }
  return layer.result(affine(result));
}

Tensor instance_norm(const Name &name, Operand x, const InstanceNormOptions &options) {
  Layer layer("instance_norm", name, x);
  Tensor input = readOperand(layer, x, 3, options.eps);
  auto wanted = [&](const Weight &given) {
    return options.affine || !std::holds_alternative<bool>(given) ? given : Weight(false);
  };
  Affine affine(layer, wanted(options.weight), wanted(options.bias), input, 1);
  const RunningStatistics running(layer, input, options.track_running_stats, options.momentum);
  if (options.track_running_stats &&
      (!training() || layer.trace.declarations.isFrozen(layer.nameOf("running_mean"))))
    return layer.result(running.normalize(input, affine, options.eps));

  const int64_t samples = input.numel() / input.size(0) / input.size(1);
  layer.require(samples > 1, "each channel needs more than one value, but the shape is ", input);
  Normalized own = normalize(layer, input, tiny::otherAxes(input.dim(), {0, 1}), options.eps);
  if (options.track_running_stats) {
    own.result = running.follow(own.result, running.mean, mean(own.mean, 0), options.momentum);
    own.result = running.follow(own.result, running.variance, mean(own.variance, 0),
                                options.momentum * samples / (samples - 1));
  }
  return layer.result(affine(own.result));
}

Tensor layer_norm(const Name &name, Operand x, const LayerNormOptions &options) {
  Layer layer("layer_norm", name, x);
  Tensor input = readOperand(layer, x, 1, options.eps);
  const Shape axes = normalizedAxes(layer, input, options.normalized_shape.values);
  Affine affine(layer, options.weight, options.bias, input, axes);
  return layer.result(affine(normalize(layer, input, axes, options.eps).result));
}

Tensor rms_norm(const Name &name, Operand x, const RmsNormOptions &options) {
  Layer layer("rms_norm", name, x);
  Tensor input = readOperand(layer, x, 1, options.eps);
  const Shape axes = normalizedAxes(layer, input, options.normalized_shape.values);
  Affine affine(layer, options.weight, false, input, axes);
  Tensor power = mean(square(input), axes, /*keepdim=*/true);
  return layer.result(affine(input * rsqrt(power + options.eps)));
}

Tensor group_norm(const Name &name, Operand x, const GroupNormOptions &options) {
  Layer layer("group_norm", name, x);
  Tensor input = readOperand(layer, x, 2, options.eps);
  layer.requireWithin("num_groups", options.num_groups, 1);
  layer.require(input.size(1) % options.num_groups == 0, "'num_groups' is ", options.num_groups,
                ", but must divide the ", input.size(1), " channels");
  Affine affine(layer, options.weight, options.bias, input, 1);
  Shape grouped = input.shape();
  grouped[1] /= options.num_groups;
  grouped.insert(grouped.begin() + 1, options.num_groups);
  Normalized groups = normalize(layer, reshape(input, grouped),
                                tiny::otherAxes(std::ssize(grouped), {0, 1}), options.eps);
  return layer.result(affine(reshape(groups.result, input.shape())));
}

} // namespace tinyc
