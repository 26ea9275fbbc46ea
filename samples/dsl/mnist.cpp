// The network and the recipe of models/mnist.json. `mnist train.so` compiles them for tinyc-run.

#include <tinyc/tinyc.h>

#include <iostream>

using namespace tinyc;

Results convnet() {
  Tensor image = input("image", {1, 28, 28}, DType::U8);
  Tensor label = input("label", {}, DType::I64);
  Tensor x = to(image, DType::F32);
  x = relu(conv2d("c1", x, {.out_channels = 32, .kernel_size = 5}));
  x = relu(conv2d("c2", x, {.out_channels = 32, .kernel_size = 5}));
  x = max_pool2d(batch_norm("bn1", x), 2);
  x = relu(conv2d("c3", x, {.out_channels = 64, .kernel_size = 3}));
  x = relu(conv2d("c4", x, {.out_channels = 64, .kernel_size = 3}));
  x = max_pool2d(batch_norm("bn2", x), 2);
  x = linear("lin", flatten(x), {.out_features = 10});
  return {.loss = cross_entropy(x, label),
          .metrics = {{"accuracy", accuracy(x, label)}},
          .outputs = {{"lin", x}}};
}

int main(int argc, char **argv) try {
  Recipe recipe = {
      .optimizer = {adam()}, .steps = 70, .sampler = Sampler::Random, .eval_every = 10};
  Model model = {.name = "mnist", .graph = convnet, .batch = 512, .train = recipe};
  compile(model, argc > 1 ? argv[1] : "mnist.so");
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
