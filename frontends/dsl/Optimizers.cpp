// The built-in update rules. Slots have PyTorch's names.

#include "frontends/dsl/Call.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// Errors and ops of `rule` belong to `place`, where the user asked for the optimizer.
Optimizer makeOptimizer(double lr, double momentum, std::vector<std::string> slots,
                        const Place &place, std::function<void(Update &)> rule) {
  auto placed = [place, rule = std::move(rule)](Update &update) {
    Call call("update", place);
    rule(update);
  };
  return {
      .lr = lr, .slots = std::move(slots), .rule = placed, .place = place, .momentum = momentum};
}

Tensor norm(Tensor x) { return sqrt(sum(square(x))); }

/// `direction` with the pull of weight decay.
Tensor decayed(Tensor direction, const Update &update, double weightDecay) {
  return weightDecay == 0 ? direction : direction + weightDecay * update.parameter;
}

std::vector<std::string> momentumSlots(double momentum, const Place &place) {
  requireNonNegative(place, "momentum", momentum);
  return momentum == 0 ? std::vector<std::string>() : std::vector<std::string>{"momentum_buffer"};
}

/// `x` times the momentum, which is `fixed` unless a host adjusts it.
Tensor kept(const Update &update, double fixed, Tensor x) {
  return update.momentum.defined() ? update.momentum * x : fixed * x;
}

/// Moves `average` the rest of the way to `x`.
Tensor approach(const Update &update, double fixed, Tensor &average, Tensor x) {
  return average += update.momentum.defined() ? (1 - update.momentum) * (x - average)
                                              : (1 - fixed) * (x - average);
}

/// Adds `push` to the velocity, if there is one, and gives the way to go.
Tensor accelerate(Update &update, Tensor push, double momentum, bool nesterov = false) {
  if (momentum == 0)
    return push;
  Tensor velocity = update.slots[0] = kept(update, momentum, update.slots[0]) + push;
  return nesterov ? push + kept(update, momentum, velocity) : velocity;
}

template <typename Options>
std::vector<std::string> adamSlots(const Options &options, const Place &place) {
  for (double beta : options.betas)
    requireAt(place, beta >= 0 && beta < 1, "'betas' must be at least 0 and below 1, not ", beta);
  requireNonNegative(place, "eps", options.eps);
  if constexpr (requires { options.weight_decay; })
    requireNonNegative(place, "weight_decay", options.weight_decay);
  return {"exp_avg", "exp_avg_sq"};
}

/// 1 − βᵗ, without the cancellation that `F32` would suffer for β near 1.
Tensor biasCorrection(double beta) {
  return beta == 0 ? identity(1.0) : -expm1((step() + 1) * std::log(beta));
}

Tensor firstBiasCorrection(const Update &update, double beta) {
  return update.momentum.defined() ? -expm1((step() + 1) * log(update.momentum))
                                   : biasCorrection(beta);
}

/// Moves Adam's two averages toward `gradient`, and gives them.
std::pair<Tensor, Tensor> moveAverages(Update &update, Tensor gradient,
                                       std::array<double, 2> betas) {
  Tensor &average = update.slots[0], &averageSquare = update.slots[1];
  std::ignore = approach(update, betas[0], average, gradient);
  averageSquare = betas[1] * averageSquare + (1 - betas[1]) * square(gradient);
  return {average, averageSquare};
}

/// Moves the averages, and gives Adam's direction times `scale`.
template <typename Options>
Tensor adamDirection(Update &update, Tensor gradient, const Options &options, Operand scale) {
  auto [beta1, beta2] = options.betas;
  auto [average, averageSquare] = moveAverages(update, gradient, options.betas);
  Tensor spread = sqrt(averageSquare) * rsqrt(biasCorrection(beta2)) + options.eps;
  return scale / firstBiasCorrection(update, beta1) * (average / spread);
}

/// A Newton–Schulz iteration, which takes every singular value of `matrix` near to 1.
Tensor orthogonalize(Tensor matrix, const MuonOptions &options) {
  auto [a, b, c] = options.ns_coefficients;
  const bool isTall = matrix.size(0) > matrix.size(1);
  Tensor x = isTall ? transpose(matrix, 0, 1) : matrix;
  x /= maximum(norm(x), options.eps);
  for (int64_t iteration = 0; iteration < options.ns_steps; ++iteration) {
    Tensor gram = matmul(x, transpose(x, 0, 1));
    x = a * x + matmul(b * gram + c * matmul(gram, gram), x);
  }
  return isTall ? transpose(x, 0, 1) : x;
}

} // namespace

Optimizer Optimizer::with(Schedule rates) const {
  Optimizer copy = *this;
  copy.schedule = std::move(rates);
  return copy;
}

Optimizer Optimizer::on(std::vector<std::string> globs) const {
  Optimizer copy = *this;
  copy.params = std::move(globs);
  return copy;
}

Optimizer sgd(SgdOptions options, const Place &place) {
  requireNonNegative(place, "weight_decay", options.weight_decay);
  requireAt(place, !options.nesterov || options.momentum != 0, "'nesterov' needs a 'momentum'");
  return makeOptimizer(options.lr, options.momentum, momentumSlots(options.momentum, place), place,
                       [=](Update &update) {
                         Tensor gradient = decayed(update.gradient, update, options.weight_decay);
                         Tensor push = options.classic ? update.rate * gradient : gradient;
                         Tensor way = accelerate(update, push, options.momentum, options.nesterov);
                         update.parameter -= options.classic ? way : update.rate * way;
                       });
}

Optimizer adam(AdamOptions options, const Place &place) {
  return makeOptimizer(options.lr, options.betas[0], adamSlots(options, place), place,
                       [=](Update &update) {
                         Tensor gradient = decayed(update.gradient, update, options.weight_decay);
                         update.parameter -= adamDirection(update, gradient, options, update.rate);
                       });
}

Optimizer adamw(AdamWOptions options, const Place &place) {
  return makeOptimizer(
      options.lr, options.betas[0], adamSlots(options, place), place, [=](Update &update) {
        if (options.weight_decay != 0)
          update.parameter *= 1 - update.rate * options.weight_decay;
        update.parameter -= adamDirection(update, update.gradient, options, update.rate);
      });
}

/// Unlike Adam's, its `eps` is added before the correction for bias.
Optimizer sparse_adam(SparseAdamOptions options, const Place &place) {
  Optimizer optimizer = makeOptimizer(
      options.lr, options.betas[0], adamSlots(options, place), place, [=](Update &update) {
        auto [average, averageSquare] = moveAverages(update, update.gradient, options.betas);
        Tensor correction =
            sqrt(biasCorrection(options.betas[1])) / firstBiasCorrection(update, options.betas[0]);
        update.parameter -=
            update.rate * correction * (average / (sqrt(averageSquare) + options.eps));
      });
  optimizer.is_lazy = true;
  return optimizer;
}

Optimizer adagrad(AdagradOptions options, const Place &place) {
  requireNonNegative(place, "lr_decay", options.lr_decay);
  requireNonNegative(place, "weight_decay", options.weight_decay);
  requireNonNegative(place, "initial_accumulator_value", options.initial_accumulator_value);
  requireNonNegative(place, "eps", options.eps);
  return makeOptimizer(options.lr, 0, {"square_sum"}, place, [=](Update &update) {
    Tensor gradient = decayed(update.gradient, update, options.weight_decay);
    Tensor squares = (update.slots[0] += square(gradient)) + options.initial_accumulator_value;
    Tensor rate = update.rate / (1 + step() * options.lr_decay);
    update.parameter -= rate * (gradient / (sqrt(squares) + options.eps));
  });
}

Optimizer rmsprop(RmsPropOptions options, const Place &place) {
  requireAt(place, options.alpha >= 0 && options.alpha <= 1, "'alpha' must be from 0 to 1, not ",
            options.alpha);
  requireNonNegative(place, "eps", options.eps);
  requireNonNegative(place, "weight_decay", options.weight_decay);
  std::vector<std::string> slots = momentumSlots(options.momentum, place);
  if (options.centered)
    slots.emplace_back("grad_avg");
  slots.emplace_back("square_avg");
  return makeOptimizer(options.lr, options.momentum, slots, place, [=](Update &update) {
    Tensor gradient = decayed(update.gradient, update, options.weight_decay);
    Tensor &averageSquare = update.slots.back();
    averageSquare = options.alpha * averageSquare + (1 - options.alpha) * square(gradient);
    Tensor power = averageSquare;
    if (options.centered) {
      Tensor &average = update.slots.end()[-2];
      power -= square(average += (1 - options.alpha) * (gradient - average));
    }
    Tensor push = gradient / (sqrt(power) + options.eps);
    update.parameter -= update.rate * accelerate(update, push, options.momentum);
  });
}

Optimizer muon(MuonOptions options, const Place &place) {
  requireNonNegative(place, "weight_decay", options.weight_decay);
  requireNonNegative(place, "momentum", options.momentum);
  requireNonNegative(place, "eps", options.eps);
  requireAt(place, options.ns_steps >= 0 && options.ns_steps < 100,
            "'ns_steps' must be from 0 to 99, not ", options.ns_steps);
  return makeOptimizer(
      options.lr, options.momentum, {"momentum_buffer"}, place, [=](Update &update) {
        requireAt(place, update.parameter.dim() >= 2,
                  "'muon' trains only matrices, and this has shape ", update.parameter,
                  "; give such parameters a group of their own, such as 'adamw'");
        Tensor gradient = update.gradient;
        Tensor average = approach(update, options.momentum, update.slots[0], gradient);
        Tensor way =
            flatten(options.nesterov ? gradient + kept(update, options.momentum, average - gradient)
                                     : average);
        const double rows = way.size(0), columns = way.size(1);
        const double scale = options.adjust_lr_fn == MuonRate::Original
                                 ? std::sqrt(std::max(1.0, rows / columns))
                                 : 0.2 * std::sqrt(std::max(rows, columns));
        update.parameter *= 1 - update.rate * options.weight_decay;
        update.parameter -=
            update.rate * scale * reshape(orthogonalize(way, options), gradient.shape());
      });
}

Optimizer lars(LarsOptions options, const Place &place) {
  requireNonNegative(place, "weight_decay", options.weight_decay);
  requireNonNegative(place, "trust", options.trust);
  return makeOptimizer(
      options.lr, options.momentum, momentumSlots(options.momentum, place), place,
      [=](Update &update) {
        Tensor weightNorm = norm(update.parameter), gradientNorm = norm(update.gradient);
        Tensor ratio =
            options.trust * weightNorm / (gradientNorm + options.weight_decay * weightNorm);
        Tensor rate = update.rate * where(weightNorm > 0 && gradientNorm > 0, ratio, 1);
        Tensor push = rate * decayed(update.gradient, update, options.weight_decay);
        update.parameter -= accelerate(update, push, options.momentum);
      });
}

Optimizer lamb(LambOptions options, const Place &place) {
  return makeOptimizer(
      options.lr, options.betas[0], adamSlots(options, place), place, [=](Update &update) {
        Tensor way = decayed(adamDirection(update, update.gradient, options, 1), update,
                             options.weight_decay);
        Tensor weightNorm = norm(update.parameter), wayNorm = norm(way);
        Tensor ratio = where(weightNorm > 0 && wayNorm > 0, weightNorm / wayNorm, 1);
        update.parameter -= update.rate * ratio * way;
      });
}

} // namespace tinyc
