// The normalising layers.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

struct Normalized {
  Tensor result, mean, variance;
};

Normalized normalize(const Call &call, Tensor x, ArrayRef<int64_t> axes, double eps,
                     bool sync = false) {
  Value input = call.value(x);
  auto statistics = tiny::tensorType(input).clone(tiny::dropAxes(x.shape(), axes));
  auto op = tiny::NormalizeOp::create(call.builder(), input.getType(), statistics, statistics,
                                      input, axes, llvm::APFloat(eps), sync);
  return {call.wrap(op.getResult()), call.wrap(op.getMean()), call.wrap(op.getVariance())};
}

/// A layer's scale and shift along one axis. Either may be undefined.
struct Affine {
  Affine(const Layer &layer, const Weight &scale, const Weight &shift, Tensor x, int64_t axis)
      : weight(layer.optional("weight", scale, {x.size(axis)}, 1.0)),
        bias(layer.optional("bias", shift, {x.size(axis)}, 0.0)), laterAxes(x.dim() - 1 - axis) {}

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

Tensor batch_norm(const Name &name, Operand x, const BatchNormOptions &options) {
  Layer layer("batch_norm", name, x);
  layer.requireProbability("momentum", options.momentum);
  Tensor input = readOperand(layer, x, 2, options.eps);
  Affine affine(layer, options.weight, options.bias, input, 1);
  Tensor runningMean, runningVariance, batches;
  if (options.track_running_stats) {
    runningMean = layer.buffer("running_mean", {input.size(1)}, DType::F32, 0);
    runningVariance = layer.buffer("running_var", {input.size(1)}, DType::F32, 1);
    batches = layer.buffer("num_batches_tracked", {}, DType::I64, 0);
  }
  if (hasFrozenStatistics(layer, options) || (options.track_running_stats && !training())) {
    Tensor scale = rsqrt(runningVariance + options.eps);
    affine.weight = affine.weight.defined() ? affine.weight * scale : scale;
    return layer.result(affine(input - appendAxes(runningMean, input.dim() - 2)));
  }

  int64_t samples = input.numel() / input.size(1);
  layer.require(samples > 1 || !training(),
                "training needs more than one value per channel, but the shape is ", input);
  bool sync = options.sync && training();
  auto [result, mean, variance] =
      normalize(layer, input, tiny::otherAxes(input.dim(), 1), options.eps, sync);
  if (options.track_running_stats) {
    auto follow = [&](Tensor buffer, Tensor statistic, const Operand &share) {
      Tensor change = detach(statistic) * share;
      result = layer.track(result, buffer,
                           [&](Tensor old) { return old * (1 - options.momentum) + change; });
    };
    follow(runningMean, mean, options.momentum);
    if (sync) {
      Tensor pooled = layer.wrap(layer->control(tiny::ControlValue::Ranks)) * samples;
      follow(runningVariance, variance, options.momentum * pooled / (pooled - 1));
    } else {
      follow(runningVariance, variance, options.momentum * samples / (samples - 1));
    }
    result = layer.track(result, batches, [](Tensor old) { return old + 1; });
  }
  return layer.result(affine(result));
}

Tensor layer_norm(const Name &name, Operand x, const LayerNormOptions &options) {
  Layer layer("layer_norm", name, x);
  Tensor input = readOperand(layer, x, 1, options.eps);
  int64_t last = input.dim() - 1;
  Affine affine(layer, options.weight, options.bias, input, last);
  return layer.result(affine(normalize(layer, input, last, options.eps).result));
}

Tensor rms_norm(const Name &name, Operand x, const RmsNormOptions &options) {
  Layer layer("rms_norm", name, x);
  Tensor input = readOperand(layer, x, 1, options.eps);
  Affine affine(layer, options.weight, false, input, input.dim() - 1);
  Tensor power = mean(square(input), -1, /*keepdim=*/true);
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
