// Optimizers and learning-rate schedules. Both are functions of tensors, so a user's own compile
// as the built-in ones do.

#pragma once

#include "tinyc/dsl/Tensor.h"

#include <array>
#include <functional>
#include <optional>

namespace tinyc {

//===-- Schedules -------------------------------------------------------------------------===//

/// Where a run stands, in `I64` scalars. `step` counts the updates done so far.
struct Progress {
  Tensor step, total_steps, steps_per_epoch;
};

/// Gives the rate of the next update as a scalar, from the optimizer's `lr`.
using Schedule = std::function<Tensor(double lr, const Progress &progress)>;

/// How long the rate takes to rise from 0. At most one of the two is given.
struct Warmup {
  double steps = 0, epochs = 0;
};

struct ConstantScheduleOptions {
  Warmup warmup{};
};
Schedule constant_schedule(ConstantScheduleOptions options = {},
                           const Place &place = std::source_location::current());

struct CosineScheduleOptions {
  double end_lr = 0;
  Warmup warmup{};
};
Schedule cosine_schedule(CosineScheduleOptions options = {},
                         const Place &place = std::source_location::current());

struct PolynomialScheduleOptions {
  double end_lr = 0, power = 2;
  Warmup warmup{};
};
Schedule polynomial_schedule(PolynomialScheduleOptions options = {},
                             const Place &place = std::source_location::current());

struct StepScheduleOptions {
  int64_t step_size = 0;
  double gamma = 0.1;
  Warmup warmup{};
};
Schedule step_schedule(StepScheduleOptions options,
                       const Place &place = std::source_location::current());

struct MultiStepScheduleOptions {
  std::vector<int64_t> milestones{};
  double gamma = 0.1;
  Warmup warmup{};
};
Schedule multi_step_schedule(MultiStepScheduleOptions options,
                             const Place &place = std::source_location::current());

struct LinearScheduleOptions {
  double start_factor = 1, end_factor = 0;
  /// Left out, the rest of the run.
  std::optional<int64_t> total_iters{};
  Warmup warmup{};
};
Schedule linear_schedule(LinearScheduleOptions options = {},
                         const Place &place = std::source_location::current());

struct OneCycleScheduleOptions {
  double pct_start = 0.3, start_factor = 0, end_factor = 0;
};
Schedule one_cycle_schedule(OneCycleScheduleOptions options,
                            const Place &place = std::source_location::current());

//===-- Optimizers ------------------------------------------------------------------------===//

/// One parameter's update. A rule assigns the next values to `parameter` and `slots`.
struct Update {
  Tensor parameter;
  /// In the order of the optimizer's `slots`.
  std::vector<Tensor> slots;
  /// After accumulation and clipping.
  Tensor gradient;
  /// The scheduled rate, a scalar.
  Tensor rate;
  /// What a host has made of an adjustable optimizer's `momentum`, a scalar. Otherwise undefined.
  Tensor momentum{};
};

struct [[nodiscard]] Optimizer {
  double lr = 0;
  /// The names of the tensors kept for each parameter. They have its shape and start at zero.
  std::vector<std::string> slots{};
  std::function<void(Update &)> rule{};
  /// Left out, the rate is `lr` throughout.
  Schedule schedule{};
  /// Globs of the parameters that it trains. Left out, it takes all that remain.
  std::vector<std::string> params{};
  /// Of a table that is only looked up, it leaves the entries alone that a step does not read.
  bool is_lazy = false;
  Place place = std::source_location::current();
  /// Keeps `lr` and `momentum` as state that a host can write: `lr.0` and `momentum.0` for the
  /// step's first optimizer, and so on.
  bool adjustable = false;
  /// Its rule's momentum, or Adam's first beta. 0 if it has none.
  double momentum = 0;

  /// A copy with this schedule.
  Optimizer with(Schedule rates) const;
  /// A copy for the parameters that match these globs.
  Optimizer on(std::vector<std::string> globs) const;
};

struct SgdOptions {
  double lr = 1e-3, momentum = 0, weight_decay = 0;
  bool nesterov = false;
  /// Multiplies by the rate before momentum, rather than after.
  bool classic = false;
};
Optimizer sgd(SgdOptions options = {}, const Place &place = std::source_location::current());

struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8, weight_decay = 0;
};
Optimizer adam(AdamOptions options = {}, const Place &place = std::source_location::current());

struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8, weight_decay = 0.01;
};
Optimizer adamw(AdamWOptions options = {}, const Place &place = std::source_location::current());

struct SparseAdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
};
Optimizer sparse_adam(SparseAdamOptions options = {},
                      const Place &place = std::source_location::current());

struct AdagradOptions {
  double lr = 1e-2, lr_decay = 0, weight_decay = 0, initial_accumulator_value = 0, eps = 1e-10;
};
Optimizer adagrad(AdagradOptions options = {},
                  const Place &place = std::source_location::current());

struct RmsPropOptions {
  double lr = 1e-2, alpha = 0.99, eps = 1e-8, weight_decay = 0, momentum = 0;
  bool centered = false;
};
Optimizer rmsprop(RmsPropOptions options = {},
                  const Place &place = std::source_location::current());

enum class MuonRate : uint8_t { Original, MatchRmsAdamW };
struct MuonOptions {
  double lr = 1e-3, weight_decay = 0.1, momentum = 0.95;
  bool nesterov = true;
  std::array<double, 3> ns_coefficients = {3.4445, -4.775, 2.0315};
  double eps = 1e-7;
  int64_t ns_steps = 5;
  MuonRate adjust_lr_fn = MuonRate::Original;
};
/// For matrices. A convolution's weight counts as one with a row for each filter.
Optimizer muon(MuonOptions options = {}, const Place &place = std::source_location::current());

struct LarsOptions {
  double lr = 1e-3, momentum = 0.9, weight_decay = 0, trust = 0.001;
};
Optimizer lars(LarsOptions options, const Place &place = std::source_location::current());

struct LambOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-6, weight_decay = 0;
};
Optimizer lamb(LambOptions options = {}, const Place &place = std::source_location::current());

} // namespace tinyc
