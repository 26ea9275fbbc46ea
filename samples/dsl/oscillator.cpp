// Solves u'' + u = 0 with u(0) = 0 and u'(0) = 1, with no data: the loss is the equation itself.

#include <tinyc/tinyc.h>

#include <cstdio>

using namespace tinyc;

Tensor solution(const Name &name, Tensor t) {
  Scope scope(name);
  Tensor hidden = tanh(linear("hidden", t, {.out_features = 32}));
  return t + square(t) * linear("out", hidden, {.out_features = 1});
}

Results equation() {
  Tensor t = 3 * rand({64, 1});
  Tensor u = solution("u", t);
  Tensor velocity = grad(sum(u), t), acceleration = grad(sum(velocity), t);
  Tensor probes = constant({1, 2, 3}, {3, 1});
  return {.loss = square(acceleration + u), .outputs = {{"u", solution(shared("u"), probes)}}};
}

int main() try {
  Recipe recipe = {.optimizer = {adam({.lr = 0.01}).with(cosine_schedule())}, .steps = 3000};
  CompiledModel model = compile({.graph = equation, .train = recipe});
  model.realize();
  for (int t = 1; float u : model.predict("u"))
    std::printf("u(%d) = %.2f\n", t++, u);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
