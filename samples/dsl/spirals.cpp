// Tells three spirals apart, with a block, a loss, an optimizer and a schedule of its own.

#include <tinyc/tinyc.h>

#include <cmath>
#include <cstdio>
#include <numbers>

namespace spirals {

constexpr int classes = 3;

struct Dataset {
  explicit Dataset(int rows) {
    for (int row = 0; row < rows; ++row) {
      double radius = 0.2 + 0.8 * row / rows;
      double angle = 2 * std::numbers::pi * (radius + 1.0 * (row % classes) / classes);
      points.push_back(radius * std::cos(angle));
      points.push_back(radius * std::sin(angle));
      labels.push_back(row % classes);
    }
  }

  std::vector<float> points;
  std::vector<int64_t> labels;
};

} // namespace spirals

using namespace tinyc;

Tensor residual(const Name &name, Tensor x) {
  Scope scope(name);
  Tensor h = gelu(linear("up", layer_norm("norm", x), {.out_features = 2 * x.size(-1)}));
  return x + linear("down", h, {.out_features = x.size(-1)});
}

/// Cross-entropy that pays less heed to the rows that are already right.
Tensor focal_loss(Tensor scores, Tensor label) {
  Tensor surprise = cross_entropy(scores, label, {.reduction = Reduction::None});
  return square(1 - exp(-surprise)) * surprise;
}

Results network() {
  Tensor point = input("point", {2}), label = input("label", {}, DType::I64);
  Tensor x = linear("embed", point, {.out_features = 32});
  for (int i = 0; i < 3; ++i)
    x = residual("blocks." + std::to_string(i), x);
  Tensor scores = linear("head", x, {.out_features = spirals::classes});
  return {.loss = focal_loss(scores, label),
          .metrics = {{"accuracy", accuracy(scores, label)}},
          .outputs = {{"class", argmax(scores, 1)}}};
}

Optimizer lion(double lr) {
  auto rule = [](Update &update) {
    Tensor &average = update.slots[0];
    update.parameter -= update.rate * sign(0.9 * average + 0.1 * update.gradient);
    average = 0.99 * average + 0.01 * update.gradient;
  };
  return {.lr = lr, .slots = {"average"}, .rule = rule};
}

Tensor linear_decay(double lr, const Progress &progress) {
  return lr * (1 - progress.step / progress.total_steps);
}

int main() try {
  spirals::Dataset train(3000), test(500);
  Recipe recipe = {.optimizer = {lion(0.002).with(linear_decay)}, .epochs = 10};
  CompiledModel model = compile({.graph = network, .batch = 64, .train = recipe});
  Run run = model.realize({{"point", train.points}, {"label", train.labels}},
                          {{"point", test.points}, {"label", test.labels}});
  std::printf("%zu steps, accuracy %.2f\n", run.losses.size(), run.metrics["accuracy"]);

  std::vector<float> point = {0.0, 0.25};
  std::printf("(0, 0.25) is on spiral %ld\n",
              model.predict<int64_t>("class", {{"point", point}})[0]);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
