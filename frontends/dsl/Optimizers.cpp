// The built-in update rules. Slots have PyTorch's names.

#include "frontends/dsl/Call.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// Errors and ops of `rule` belong to `place`, where the user asked for the optimizer.
Optimizer makeOptimizer(double lr, std::vector<std::string> slots, const Place &place,
                        std::function<void(Update &)> rule) {
  auto placed = [place, rule = std::move(rule)](Update &update) {
    Call call("update", place);
    rule(update);
  };
  return {.lr = lr, .slots = std::move(slots), .rule = placed, .place = place};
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

/// Adds `push` to the velocity, if there is one, and gives the way to go.
Tensor accelerate(Update &update, Tensor push, double momentum, bool nesterov = false) {
  if (momentum == 0)
    return push;
  Tensor velocity = update.slots[0] = momentum * update.slots[0] + push;
  return nesterov ? push + momentum * velocity : velocity;
}

template <typename Options>
std::vector<std::string> adamSlots(const Options &options, const Place &place) {
  for (double beta : options.betas)
    requireAt(place, beta >= 0 && beta < 1, "'betas' must be at least 0 and below 1, not ", beta);
  requireNonNegative(place, "eps", options.eps);
  requireNonNegative(place, "weight_decay", options.weight_decay);
  return {"exp_avg", "exp_avg_sq"};
}

/// 1 − βᵗ, without the cancellation that `F32` would suffer for β near 1.
Tensor biasCorrection(double beta) {
  return beta == 0 ? identity(1.0) : -expm1((step() + 1) * std::log(beta));
}

/// Moves both averages toward `gradient`, and gives Adam's direction times `scale`.
template <typename Options>
Tensor adamDirection(Update &update, Tensor gradient, const Options &options, Operand scale) {
  auto [beta1, beta2] = options.betas;
  Tensor &average = update.slots[0], &averageSquare = update.slots[1];
  average += (1 - beta1) * (gradient - average);
  averageSquare = beta2 * averageSquare + (1 - beta2) * square(gradient);
  Tensor spread = sqrt(averageSquare) * rsqrt(biasCorrection(beta2)) + options.eps;
  return scale / biasCorrection(beta1) * (average / spread);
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
  return makeOptimizer(options.lr, momentumSlots(options.momentum, place), place,
                       [=](Update &update) {
                         Tensor gradient = decayed(update.gradient, update, options.weight_decay);
                         Tensor push = options.classic ? update.rate * gradient : gradient;
                         Tensor way = accelerate(update, push, options.momentum, options.nesterov);
                         update.parameter -= options.classic ? way : update.rate * way;
                       });
}

Optimizer adam(AdamOptions options, const Place &place) {
  return makeOptimizer(options.lr, adamSlots(options, place), place, [=](Update &update) {
    Tensor gradient = decayed(update.gradient, update, options.weight_decay);
    update.parameter -= adamDirection(update, gradient, options, update.rate);
  });
}

Optimizer adamw(AdamWOptions options, const Place &place) {
  return makeOptimizer(options.lr, adamSlots(options, place), place, [=](Update &update) {
    if (options.weight_decay != 0)
      update.parameter *= 1 - update.rate * options.weight_decay;
    update.parameter -= adamDirection(update, update.gradient, options, update.rate);
  });
}

Optimizer lars(LarsOptions options, const Place &place) {
  requireNonNegative(place, "weight_decay", options.weight_decay);
  requireNonNegative(place, "trust", options.trust);
  return makeOptimizer(
      options.lr, momentumSlots(options.momentum, place), place, [=](Update &update) {
        Tensor weightNorm = norm(update.parameter), gradientNorm = norm(update.gradient);
        Tensor ratio =
            options.trust * weightNorm / (gradientNorm + options.weight_decay * weightNorm);
        Tensor rate = update.rate * where(weightNorm > 0 && gradientNorm > 0, ratio, 1);
        Tensor push = rate * decayed(update.gradient, update, options.weight_decay);
        update.parameter -= accelerate(update, push, options.momentum);
      });
}

Optimizer lamb(LambOptions options, const Place &place) {
  return makeOptimizer(options.lr, adamSlots(options, place), place, [=](Update &update) {
    Tensor way =
        decayed(adamDirection(update, update.gradient, options, 1), update, options.weight_decay);
    Tensor weightNorm = norm(update.parameter), wayNorm = norm(way);
    Tensor ratio = where(weightNorm > 0 && wayNorm > 0, weightNorm / wayNorm, 1);
    update.parameter -= update.rate * ratio * way;
  });
}

} // namespace tinyc
