// Learning-rate schedules. Past the end of a run, none leaves its range.

#include "frontends/dsl/Call.h"

#include <numbers>

namespace tinyc {

using namespace dsl;

namespace {

/// A run's `Progress` in `F32` scalars.
struct Clock {
  Tensor step, total;
  /// Counted as an integer, so that it is exact at the end of a long run.
  Tensor remaining;
  Tensor warmup;
};

/// Rises from 0 during `warmup`, and then follows `rate`.
Schedule afterWarmup(Warmup warmup, const Place &place,
                     std::function<Tensor(double lr, const Progress &, const Clock &)> rate) {
  requireNonNegative(place, "warmup_steps", warmup.steps);
  requireNonNegative(place, "warmup_epochs", warmup.epochs);
  requireAt(place, warmup.steps == 0 || warmup.epochs == 0,
            "give the warm-up in steps or in epochs, not both");
  return [warmup, place, rate = std::move(rate)](double lr, const Progress &progress) {
    Call call("schedule", place);
    Clock clock = {to(progress.step, DType::F32), to(progress.total_steps, DType::F32),
                   to(relu(progress.total_steps - progress.step), DType::F32), call.tensor(0.0)};
    if (warmup.steps == 0 && warmup.epochs == 0)
      return call.result(rate(lr, progress, clock));
    clock.warmup = minimum(warmup.epochs * progress.steps_per_epoch + warmup.steps, clock.total);
    Tensor rising = lr * clock.step / clock.warmup, later = rate(lr, progress, clock);
    return call.result(where(clock.step < clock.warmup, rising, later));
  };
}

} // namespace

Schedule constant_schedule(ConstantScheduleOptions options, const Place &place) {
  return afterWarmup(options.warmup, place,
                     [](double lr, const Progress &, const Clock &) { return identity(lr); });
}

Schedule cosine_schedule(CosineScheduleOptions options, const Place &place) {
  requireNonNegative(place, "end_lr", options.end_lr);
  return afterWarmup(options.warmup, place, [=](double lr, const Progress &, const Clock &clock) {
    // (1 + cos πx) / 2 is sin² of π(1 − x) / 2, which does not cancel near the end.
    Tensor left = clock.remaining / maximum(clock.total - clock.warmup, 1);
    return options.end_lr + (lr - options.end_lr) * square(sin(std::numbers::pi / 2 * left));
  });
}

Schedule polynomial_schedule(PolynomialScheduleOptions options, const Place &place) {
  requireNonNegative(place, "end_lr", options.end_lr);
  requireNonNegative(place, "power", options.power);
  return afterWarmup(options.warmup, place, [=](double lr, const Progress &, const Clock &clock) {
    Tensor left = (clock.remaining + 1) / (clock.total - clock.warmup + 1);
    return options.end_lr + (lr - options.end_lr) * pow(left, options.power);
  });
}

Schedule step_schedule(StepScheduleOptions options, const Place &place) {
  requireAt(place, options.step_size >= 1, "'step_size' must be at least 1, not ",
            options.step_size);
  requireNonNegative(place, "gamma", options.gamma);
  return afterWarmup(
      options.warmup, place, [=](double lr, const Progress &progress, const Clock &) {
        Call call("schedule", place);
        Value drops = call->div(call.value(progress.step), call->integer(options.step_size));
        return lr * pow(options.gamma, call.wrap(drops));
      });
}

Schedule multi_step_schedule(MultiStepScheduleOptions options, const Place &place) {
  requireAt(place, !options.milestones.empty(), "'milestones' is empty");
  for (int64_t milestone : options.milestones)
    requireNonNegative(place, "milestones", milestone);
  requireNonNegative(place, "gamma", options.gamma);
  auto rate = [gamma = options.gamma, steps = std::move(options.milestones)](
                  double lr, const Progress &progress, const Clock &) {
    Tensor milestones = constant(steps, {std::ssize(steps)}, DType::I64);
    return lr * pow(gamma, sum(milestones <= progress.step));
  };
  return afterWarmup(options.warmup, place, rate);
}

Schedule linear_schedule(LinearScheduleOptions options, const Place &place) {
  requireNonNegative(place, "start_factor", options.start_factor);
  requireNonNegative(place, "end_factor", options.end_factor);
  requireAt(place, options.total_iters.value_or(1) >= 1, "'total_iters' must be at least 1, not ",
            options.total_iters.value_or(1));
  return afterWarmup(options.warmup, place, [=](double lr, const Progress &, const Clock &clock) {
    Tensor left = options.total_iters ? relu(*options.total_iters + clock.warmup - clock.step) /
                                            *options.total_iters
                                      : clock.remaining / maximum(clock.total - clock.warmup, 1);
    return lr * (options.end_factor + (options.start_factor - options.end_factor) * left);
  });
}

Schedule one_cycle_schedule(OneCycleScheduleOptions options, const Place &place) {
  requireAt(place, options.pct_start >= 0 && options.pct_start <= 1,
            "'pct_start' must be from 0 to 1, not ", options.pct_start);
  requireNonNegative(place, "start_factor", options.start_factor);
  requireNonNegative(place, "end_factor", options.end_factor);
  return afterWarmup({}, place, [=](double lr, const Progress &, const Clock &clock) {
    auto ramp = [&](double from, Tensor share) { return lr * (from + (1 - from) * share); };
    Tensor peak = options.pct_start * clock.total;
    Tensor rising = ramp(options.start_factor, clock.step / peak);
    Tensor falling = ramp(options.end_factor, clock.remaining / maximum(clock.total - peak, 1));
    return where(clock.step < peak, rising, falling);
  });
}

} // namespace tinyc
