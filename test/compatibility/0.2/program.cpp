// Goes through the C++ DSL, and prints what it finds as JSON. It writes files into the current
// folder.

#include "names.h"

#include <cstdio>

using namespace tinyc;

static Tensor block(const Name &name, Tensor x) {
  Scope scope(name);
  Tensor h = linear("fc", rms_norm("norm", x, {.eps = 1e-4}), {.out_features = x.size(-1)});
  return x + gelu(h, Approximate::Tanh);
}

static Results network() {
  Tensor image = input("image", {1, 4, 4}, DType::U8), label = input("label", {}, DType::I64);
  Tensor x = to(image, DType::F32) / 255;
  x = conv2d("conv", x,
             {.out_channels = 4,
              .kernel_size = {3, 3},
              .padding = Padding::same(),
              .weight = ParameterOptions{.init = HeNormal{.truncated = true}},
              .bias = false});
  x = avg_pool2d(silu(batch_norm("bn", x, {.momentum = 0.5})), 2, {2, 2}, 0);
  x = gru("cell", reshape(x, {x.size(0), 4, 4}), {.hidden_size = 4, .batch_first = true}).output;
  auto accumulate = [](const std::vector<Tensor> &carry, const std::vector<Tensor> &entries) {
    Tensor next = tanh(carry[0] + entries[0]);
    return Scanned{.carry = {next}, .stacked = {next}};
  };
  x = scan({sum(x, 1)}, {x}, accumulate, {.dim = 1}).stacked[0];
  x = einsum("bij,bjk->bik", {checked(x, le(abs(x), 1), "tanh is bounded"), x});
  x = block(shared("block"), block("block", flatten(x)));
  x *= parameter("gain", {16}, {.init = Uniform{.low = 0.5, .high = 1}});
  Tensor scores = linear("head", training() ? dropout(x, 0.1) : x, {.out_features = 2});
  Tensor losses = cross_entropy(scores, label, {.reduction = Reduction::None});
  Tensor penalty = sum(square(grad(sum(square(state("head.bias")), 0), state("head.bias"))));
  return {.loss = losses + 0.01 * penalty,
          .metrics = {{"accuracy", accuracy(scores, label)}},
          .outputs = {{"chances", softmax(scores)}}};
}

static Optimizer heavy_ball(double lr) {
  auto rule = [](Update &update) {
    update.slots[0] = 0.5 * update.slots[0] + update.gradient;
    update.parameter -= update.rate * update.slots[0];
  };
  return {.lr = lr, .slots = {"velocity"}, .rule = rule};
}

static Tensor linear_decay(double lr, const Progress &progress) {
  return lr * (1 - progress.step / progress.total_steps);
}

int main() {
  std::vector<uint8_t> images;
  std::vector<int64_t> labels;
  for (int row = 0; row < 12; ++row) {
    labels.push_back(row % 2);
    for (int i = 0; i < 16; ++i)
      images.push_back((row * 37 + i * 11) % 100 + (i / 8 == row % 2 ? 120 : 0));
  }
  const Data data = {{"image", images}, {"label", labels}};

  Recipe recipe = {.optimizer = {heavy_ball(0.1).on({"*.bias"}).with(linear_decay),
                                 rmsprop({.lr = 0.005, .eps = 1e-4}).on({"cell.*"}),
                                 adam({.lr = 0.01, .eps = 1e-4})
                                     .with(cosine_schedule({.warmup = {.steps = 1}}))},
                   .freeze = {"gain"},
                   .epochs = 2,
                   .sampler = Sampler::Sequential,
                   .clip_grad_norm = 5};
  const Model model = {
      .name = "program", .graph = network, .batch = 4, .eval_batch = 5, .train = recipe};
  compile(model, "program.so", {.target = Target::Cpu, .archs = {"x86-64"}, .keep_grads = true});

  CompiledModel loaded("program.so", {.seed = 2, .threads = 1});
  int records = 0;
  const Run run = loaded.realize(
      data, data, {.steps = 6, .on_record = [&](const tinyc_record &) { return ++records; }});
  Scores scores = loaded.evaluate(data);
  std::printf("{\n\"losses\": [%g, %g], \"records\": [%d],\n", run.losses.front(),
              run.losses.back(), records);
  std::printf("\"evaluation\": [%g, %g], \"chances\": [%g],\n", scores.loss,
              scores.metrics["accuracy"], loaded.predict("chances", data).back());

  Session &session = loaded.session();
  const void *inputs[] = {images.data(), labels.data()};
  session.checkpoint("state.safetensors", "a note");
  session.set_rate_scale(0.5);
  session.set_total_steps(20);
  session.bind_training(tinyc_rows(12, inputs));
  session.write("head.bias", std::vector<float>{1, -1});
  std::printf("\"step\": [%g],\n", session.step().loss);
  session.save_gradients("gradients.safetensors");
  const bool hasNote = session.resume("state.safetensors") == "a note";
  std::printf("\"resumed\": [%d, %d, %g],\n", hasNote, int(session.progress().step),
              session.read("head.bias")[0]);

  session.save("base.safetensors");
  session.save_trained("trained.safetensors", "an adapter");
  session.set_step(2);
  const auto notes = session.load_files({"base.safetensors", "trained.safetensors"}).notes;
  std::printf("\"adapter\": [%d],\n", notes.back() == "an adapter");

  int failures = 0;
  try {
    session.load("absent.safetensors");
  } catch (const SessionError &error) {
    failures += error.status() == TINYC_ERROR_FILE;
  }
  try {
    compile({.graph = [] { return Results{.outputs = {{"y", reshape(arange(3), {2})}}}; }});
  } catch (const Error &error) {
    failures += error.place.file.ends_with("program.cpp") && !error.cause.empty();
  }
  std::printf("\"failures\": [%d]\n}\n", failures);
}
