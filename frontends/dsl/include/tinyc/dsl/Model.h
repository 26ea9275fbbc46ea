// A model: a function that builds a graph, and the recipe that trains it.

#pragma once

#include "tinyc/dsl/Optimizers.h"
#include "tinyc/dsl/Tensor.h"

#include <functional>
#include <optional>

namespace tinyc {

/// Declares an input by the shape of one row, and returns a batch of them.
Tensor input(const std::string &name, const Shape &row_shape, DType dtype = DType::F32,
             const Place &place = std::source_location::current());

/// Whether the graph is being built for training, rather than for evaluation and prediction.
bool training();

/// Declares that axis `dim` of a tensor that comes from no input is sized by the batch, and so
/// shrinks with a short last batch.
Tensor batch_axis(Operand x, int64_t dim = 0);

/// Declares that `x` is right only for whole batches, as when the batch size went into it as a
/// number. If a result depends on it, data that leaves a short batch is refused with `reason`.
Tensor whole_batches(Operand x, const std::string &reason);

/// Passes `x` through. A step, an evaluation or a prediction that uses it fails with `message`,
/// unless `condition` holds everywhere. That must broadcast to `x`.
Tensor checked(Operand x, Operand condition, const std::string &message);

struct Named {
  std::string name;
  Tensor value;
  Place place = std::source_location::current();
};

/// What a model's function returns.
struct Results {
  /// Training minimises the mean of its elements.
  Tensor loss{};
  /// Their means are reported.
  std::vector<Named> metrics{};
  /// What `predict` returns.
  std::vector<Named> outputs{};
  std::string loss_name = "loss";
  /// In place of `loss`, for a recipe with phases. Each is reported, and their sum as the loss.
  std::vector<Named> losses{};
  Place place = std::source_location::current();
};

enum class Sampler : uint8_t { Shuffle, Sequential, Random };

/// One part of a step. It computes its loss from the parameters as the phases before it left them.
struct Phase {
  /// The name of one of the model's `losses`.
  std::string loss{};
  /// Globs of the parameters that it trains. Left out, all that its optimizers match.
  std::vector<std::string> params{};
  std::vector<Optimizer> optimizer{};
  /// It takes effect in the first step, and then in every so many.
  int64_t every = 1;
  /// Left out, it is the recipe's.
  std::optional<double> clip_grad_norm{};
  Place place = std::source_location::current();
};

/// Parameters that start as copies of others and are not trained, such as a target network's. At
/// the end of a step they move the share `tau` of the way to those.
struct Follower {
  /// Each names a parameter, a layer or a scope.
  std::string target{}, source{};
  double tau = 1;
  int64_t every = 1;
  Place place = std::source_location::current();
};

/// Zero stands for "not given".
struct Recipe {
  /// A trainable parameter goes to the first that matches it.
  std::vector<Optimizer> optimizer{};
  /// Globs of the parameters that are not trained, and of the running statistics that are kept.
  std::vector<std::string> freeze{};
  int64_t steps = 0, epochs = 0;
  Sampler sampler = Sampler::Shuffle;
  /// In steps.
  int64_t eval_every = 0;
  bool eval_every_epoch = false;
  std::optional<double> clip_grad_norm{};
  int64_t accumulate = 1;
  /// In place of `optimizer`.
  std::vector<Phase> phases{};
  std::vector<Follower> follow{};
  /// With this, evaluation, prediction and saved weights use a moving average of the parameters.
  std::optional<double> ema_decay{};
  Place place = std::source_location::current();
};

struct Model {
  /// A C identifier: the prefix of the library's symbols.
  std::string name = "model";
  /// Called a few times: for evaluation and, if there is a recipe, for training.
  std::function<Results()> graph{};
  int64_t batch = 1;
  /// The batch of evaluation and prediction, where it differs.
  std::optional<int64_t> eval_batch{};
  /// The only number of processes that the recipe is right for, if there is one.
  std::optional<int64_t> ranks{};
  std::optional<Recipe> train{};
  Place place = std::source_location::current();
};

} // namespace tinyc
