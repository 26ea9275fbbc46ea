// What C++ can say and a model file cannot.

#include "test/dsl/Support.h"

namespace tinyc::test {
namespace {

Floats valueOf(const std::function<Tensor()> &function) {
  return compile(predicting(function)).predict("y");
}

TEST(Grad, DifferentiatesTwice) {
  auto curvature = [] {
    Tensor x = constant({1, 2, -3}, {3});
    return grad(sum(grad(sum(x * x * x * x), x)), x);
  };
  EXPECT_THAT(valueOf(curvature), ElementsAre(12, 48, 108));
}

TEST(Grad, TellsATensorFromThoseThatEqualIt) {
  auto partials = [] {
    Tensor fill = constant({3}, {2}), x = to(arange(2), DType::F32), copy = identity(x);
    Tensor column = reshape(x, {2, 1});
    Tensor total = sum(fill * fill + 2 * x + 5 * copy + 7 * reshape(column, {2}));
    std::vector<Tensor> gradients = grad(total, {fill, x, copy, column});
    gradients[3] = reshape(gradients[3], {2});
    return cat(gradients);
  };
  EXPECT_THAT(valueOf(partials), ElementsAre(6, 6, 14, 14, 5, 5, 7, 7));
  auto chosen = [] {
    Tensor x = to(arange(2), DType::F32), same = where(arange(2) < 2, x, 0);
    return grad(sum(2 * x + 5 * same), same);
  };
  EXPECT_THAT(valueOf(chosen), ElementsAre(5, 5));
}

TEST(Arguments, ListsInBracesMeanWhatTheyDoInLibtorch) {
  auto results = [] {
    Tensor x = constant(counting(8), {2, 2, 2});
    return cat({sum(x, {0, 1}), flatten(amax(x, -1, true), 0), flatten(max_pool2d(x, {2, 1}), 0),
                flatten(avg_pool2d(x, {1, 2}, {2, 1}), 0), var(x, {0, 1}, {.correction = 0})});
  };
  EXPECT_THAT(valueOf(results), ElementsAre(16, 20, 2, 4, 6, 8, 3, 4, 7, 8, 1.5, 5.5, 5, 5));
}

// Each of these would change its value on the way.
enum Unscoped : uint8_t { Four = 4 };
static_assert(!std::convertible_to<Unscoped, Operand>);
static_assert(!std::convertible_to<const char *, Operand>);
static_assert(!std::convertible_to<const char *, Weight>);
static_assert(!std::convertible_to<double, Ints> && !std::convertible_to<bool, Ints>);
static_assert(!std::convertible_to<double, Padding>);

TEST(Name, SharesFromALoopsSecondTurnOn) {
  auto unrolled = [] {
    Tensor h = constant({1}, {1});
    for (int t = 0; t < 3; ++t)
      h = linear(Name("cell", t > 0), h,
                 {.out_features = 1, .weight = ParameterOptions{.init = 2}, .bias = false});
    return h;
  };
  EXPECT_THAT(valueOf(unrolled), ElementsAre(8));
}

TEST(Scope, PrefixesAndSharesNames) {
  auto block = [](const Name &name, Tensor x) {
    Scope scope(name);
    Tensor scale = parameter("scale", {}, {.init = 2.0});
    return scale * x + state("scale");
  };
  CompiledModel model = compile(predicting([&] {
    Tensor x = block("a", identity(1.0));
    return block(shared("a"), block("b", x));
  }));
  model.session().write("b.scale", Floats{10});
  EXPECT_EQ(model.session().info().state_count, 2);
  EXPECT_THAT(model.predict("y"), ElementsAre(102));
}

TEST(Training, FollowsAUsersLossOptimizerAndSchedule) {
  auto loss = [] { return pow(parameter("w", {2}, {.init = 1.0}) - constant({0, 3}, {2}), 4); };
  auto adagrad = [](Update &update) {
    update.slots[0] += square(update.gradient);
    update.parameter -= update.rate * update.gradient * rsqrt(update.slots[0]);
  };
  auto harmonic = [](double lr, const Progress &progress) { return lr / (progress.step + 1); };
  Optimizer optimizer = {.lr = 0.5, .slots = {"squares"}, .rule = adagrad, .schedule = harmonic};
  CompiledModel model = compile(minimising(loss, {.optimizer = {optimizer}, .steps = 5}));
  tinyc::Run run = model.realize();

  Floats w = {1, 1}, target = {0, 3}, squares = {0, 0}, losses(5);
  for (int step = 0; step < 5; ++step) {
    for (int i = 0; i < 2; ++i) {
      double error = w[i] - target[i], gradient = 2 * std::pow(error, 3);
      losses[step] += std::pow(error, 4) / 2;
      squares[i] += gradient * gradient;
      w[i] -= 0.5 / (step + 1) * gradient / std::sqrt(squares[i]);
    }
  }
  EXPECT_THAT(run.losses, isNear(losses));
  EXPECT_THAT(model.session().read("w"), isNear(w));
  EXPECT_THAT(model.session().read("w/squares"), isNear(squares, 1e-3));
}

TEST(ShortBatch, IsRefusedOnlyWhereTheBatchSizeBecameANumber) {
  auto graph = [] {
    Tensor x = input("x", {2});
    Tensor rows = reshape(x, {x.size(0), 1, 2}) / x.size(1);
    return Results{.loss = sum(x) / x.size(0), .outputs = {{"y", rows}}};
  };
  CompiledModel model = compile({.graph = graph, .batch = 4});
  EXPECT_EQ(model.evaluate({{"x", counting(8)}}).loss, 9);
  EXPECT_THAT([&] { model.evaluate({{"x", counting(10)}}); },
              ThrowsMessage<SessionError>(
                  testing::ContainsRegex("GraphTest.cpp:[0-9]+ uses the batch size as a number")));
  EXPECT_THAT(model.predict("y", {{"x", counting(2)}}), ElementsAre(0.5, 1));
}

TEST(ShortBatch, IsRefusedWhereTheFunctionTakesNoOtherBatchSize) {
  auto graph = [] {
    Tensor x = input("x", {2});
    Tensor flat = reshape(x, {8});
    return Results{.loss = sum(flat) / x.size(0)};
  };
  CompiledModel model = compile({.graph = graph, .batch = 4});
  EXPECT_EQ(model.evaluate({{"x", counting(8)}}).loss, 9);
  EXPECT_THAT([&] { model.evaluate({{"x", counting(10)}}); },
              ThrowsMessage<SessionError>(HasSubstr("may use the batch size as a number")));
}

TEST(Classes, AreFoundBehindEachFormOfOutput) {
  auto graph = [] {
    Tensor x = input("x", {4}), kind = input("kind", {}, DType::I64), flag = input("flag", {1});
    Tensor scores = linear("scores", x, {.out_features = 3});
    Tensor logit = linear("logit", x, {.out_features = 1});
    return Results{.loss = nll_loss(log_softmax(scores), kind) + bce_with_logits(logit, flag),
                   .outputs = {{"scores", scores},
                               {"chances", softmax(scores)},
                               {"best", argmax(scores, 1)},
                               {"logit", logit},
                               {"chance", sigmoid(logit)},
                               {"is_set", logit > 0},
                               {"other", x * 2}}};
  };
  CompiledModel model = compile({.graph = graph, .batch = 3});
  const tinyc_info &info = model.session().info();
  std::vector<std::array<int64_t, 4>> found;
  for (const tinyc_tensor *output : std::span(info.outputs, info.output_count))
    found.push_back({output->prediction, output->classes, output->class_axis, output->label_input});
  EXPECT_THAT(found, ElementsAre(ElementsAre(TINYC_LOGITS, 3, 1, 1),
                                 ElementsAre(TINYC_PROBABILITIES, 3, 1, 1),
                                 ElementsAre(TINYC_CLASS_NUMBER, 3, -1, 1),
                                 ElementsAre(TINYC_BINARY_LOGIT, 2, -1, 2),
                                 ElementsAre(TINYC_BINARY_PROBABILITY, 2, -1, 2),
                                 ElementsAre(TINYC_CLASS_NUMBER, 2, -1, 2),
                                 ElementsAre(TINYC_NO_CLASSES, 0, -1, -1)));
  EXPECT_THAT(
      (std::array{info.inputs[0]->classes, info.inputs[1]->classes, info.inputs[2]->classes}),
      ElementsAre(0, 3, 2));
}

TEST(ShortBatch, ShrinksADeclaredAxis) {
  auto graph = [] {
    Tensor x = input("x", {});
    return Results{.loss = mean(x) + sum(batch_axis(constant({10}, {x.size(0)})))};
  };
  EXPECT_EQ(compile({.graph = graph, .batch = 8}).evaluate({{"x", counting(3)}}).loss, 32);
}

} // namespace
} // namespace tinyc::test
