// The normalising layers.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

#include <cfloat>

namespace tinyc::pt2 {
namespace {

using dsl::appendAxes, dsl::Normalized;
using dsl::tiny::otherAxes;

/// Scales and shifts each channel.
Tensor affine(Tensor x, Tensor weight, Tensor bias) {
  x = weight.defined() ? x * appendAxes(weight, x.dim() - 2) : x;
  return bias.defined() ? x + appendAxes(bias, x.dim() - 2) : x;
}

/// The result, and the statistics that were used, as the mean and 1 / deviation.
Several<Tensor> normalizeChannels(In in, bool usesOwnStatistics, const Shape &keptAxes) {
  Tensor x = in.tensor(), weight = in.optional("weight"), bias = in.optional("bias");
  require(x.dim() >= 2, "the operand needs a batch and channels");
  const double eps = in.real("eps"), momentum = in.real("momentum", 0);
  const bool keepsRunning = in.has("running_mean") && in.has("running_var");
  in.ignore({"cudnn_enabled"});
  if (keepsRunning &&
      (!in.trains(usesOwnStatistics) ||
       in.call.trace.declarations.isFrozen(in.alias("running_mean").root().state))) {
    Tensor scale = rsqrt(detach(in.tensor("running_var")) + eps),
           mean = detach(in.tensor("running_mean"));
    return {
        affine(x - appendAxes(mean, x.dim() - 2), weight.defined() ? weight * scale : scale, bias),
        mean, scale};
  }
  const Normalized own = normalize(in.call, x, otherAxes(x.dim(), keptAxes), eps);
  auto follow = [&](Key key, Tensor statistic, double share) {
    statistic = detach(statistic.dim() > 1 ? mean(statistic, 0) : statistic);
    in.alias(key).write(in.tensor(key) * (1 - momentum) + statistic * share);
  };
  if (const double samples = static_cast<double>(x.numel()) / own.mean.numel(); keepsRunning) {
    follow("running_mean", own.mean, momentum);
    follow("running_var", own.variance, momentum * samples / (samples - 1));
  }
  return {affine(own.result, weight, bias), detach(own.mean), detach(rsqrt(own.variance + eps))};
}

Several<Tensor> batchNorm(In in) { return normalizeChannels(in, in.flag("training"), {1}); }

/// Gives the next running statistics, and leaves the operands as they were.
Several<Tensor> functionalBatchNorm(In in) {
  const std::array<Tensor, 2> old = {in.tensor("running_mean"), in.tensor("running_var")};
  Several<Tensor> results = batchNorm(in);
  for (auto [key, before] : llvm::zip(std::array{"running_mean", "running_var"}, old)) {
    results.push_back(in.tensor(key));
    in.alias(key).write(before);
  }
  return results;
}

/// Adds the statistics of `x` over its last axes, in the shapes that the node declares.
Several<Tensor> withStatistics(In in, Tensor result, Tensor x, int64_t keptAxes) {
  if (in.results.size() < 3)
    return result;
  const Normalized own =
      normalize(in.call, detach(x), ArrayRef(dsl::allAxes(x)).drop_front(keptAxes), in.real("eps"));
  return {result, reshape(own.mean, in.shape(1)),
          reshape(rsqrt(own.variance + in.real("eps")), in.shape(2))};
}

Tensor layerNorm(In in, Tensor x, Tensor weight, Tensor bias, double eps) {
  in.ignore({"cudnn_enable"});
  return layer_norm("", x, {eps, given(weight), given(bias), in.integers("normalized_shape")});
}

Tensor groupNorm(In in, Tensor x, Tensor weight, Tensor bias, double eps) {
  in.ignore({"cudnn_enabled", "N", "C", "HxW"});
  return group_norm(
      "", x, {in.integer("num_groups", in.integer("group", 1)), eps, given(weight), given(bias)});
}

/// The gradients of a norm's input, weight and bias, from that of its result. `grouped` is the
/// input with one row for each mean, and the weights have the shape `along`.
Several<Tensor> normGradients(In in, const Shape &grouped, const Shape &along) {
  Tensor g = in.tensor(), x = in.tensor("input"), scale = reshape(in.tensor("rstd"), {-1, 1});
  Tensor normalized = (reshape(x, grouped) - reshape(in.tensor("mean"), {-1, 1})) * scale;
  Tensor weight = in.has("weight") ? reshape(in.tensor("weight"), along) : constant({1}, along);
  Tensor h = reshape(g * weight, grouped);
  Tensor byInput = scale * (h - mean(h, 1, true) - normalized * mean(h * normalized, 1, true));
  std::vector<Tensor> others =
      pullBack(in, g, {weight, constant({0}, along)}, [&](ArrayRef<Tensor> own) {
        return reshape(normalized, x.shape()) * own[0] + own[1];
      });
  in.ignoreAll();
  Several<Tensor> results = reshape(byInput, x.shape());
  for (auto [gradient, layout] : llvm::zip(others, in.results.drop_front()))
    results.push_back(layout.isEmpty() ? Tensor() : reshape(gradient, layout.shape));
  return results;
}

} // namespace

void addNorms(OpTable &table) {
  table.add("batch_norm native_batch_norm _native_batch_norm_legit "
            "_native_batch_norm_legit_no_training _batch_norm_no_update",
            batchNorm);
  table.add("_batch_norm_with_update", [](In in) { return normalizeChannels(in, true, {1}); });
  table.add("_native_batch_norm_legit_functional", functionalBatchNorm);
  table.add("instance_norm",
            [](In in) { return normalizeChannels(in, in.flag("use_input_stats"), {0, 1}); });
  table.add("layer_norm native_layer_norm", [](In in) {
    Tensor x = in.tensor(), result = layerNorm(in, x, in.optional("weight"), in.optional("bias"),
                                               in.real("eps", 1e-5));
    return withStatistics(in, result, x, x.dim() - std::ssize(in.integers("normalized_shape")));
  });
  table.add("group_norm native_group_norm", [](In in) {
    Tensor x = in.tensor(), result = groupNorm(in, x, in.optional("weight"), in.optional("bias"),
                                               in.real("eps", 1e-5));
    return withStatistics(in, result, reshape(x, {x.size(0), in.integer("group", 1), -1}), 2);
  });
  table.add("rms_norm", [](In in) {
    return rms_norm("", in.tensor(),
                    {in.real("eps", FLT_EPSILON), given(in.optional("weight")),
                     in.integers("normalized_shape")});
  });
  table.add("native_layer_norm_backward", [](In in) {
    return normGradients(in, {in.tensor("mean").numel(), -1}, in.integers("normalized_shape"));
  });
  table.add("native_group_norm_backward", [](In in) {
    Shape along(std::max<int64_t>(in.tensor().dim() - 1, 1), 1);
    along[0] = in.integer("C");
    return normGradients(in, {in.tensor("mean").numel(), -1}, along);
  });
  table.add("_weight_norm", [](In in) {
    Tensor v = in.tensor();
    return v *
           (in.tensor(1) /
            vectorNorm(v, 2, ArrayRef(otherAxes(v.dim(), in.call.axis(in.integer("dim", 0), v))),
                       true));
  });
}

} // namespace tinyc::pt2
