// A recurrent transducer, which turns speech into text. The last class is the blank.

#include "Speech.h"
#include "Tasks.h"

#include <cmath>

namespace mlperf {
namespace {

struct Rnnt {
  int64_t mostSamples = count("most_samples", 267200, 20000),
          mostTokens = count("most_tokens", 125, 23);
  int64_t classes = count("classes", 1024, 29), blank = classes - 1;
  int64_t encoderWidth = count("encoder_width", 1024, 192),
          predictorWidth = count("predictor_width", 512, 64),
          jointWidth = count("joint_width", 512, 128);
  int64_t earlyLayers = count("early_layers", 2, 1), lateLayers = count("late_layers", 3, 1),
          predictorLayers = count("predictor_layers", 2, 1);
  /// The encoder's. The other two parts drop three times as much.
  double drop = number("dropout", 0.1, 0.05), initScale = number("init_scale", 0.5, 1);
  Features features;

  /// The forget gates have a bias of 1 on top of their own.
  Recurrent recur(const Name &name, Tensor x, RecurrentOptions options) const {
    Scope scope(name);
    const int64_t width = options.hidden_size;
    const double bound = initScale / std::sqrt(width);
    for (int64_t layer = 0; layer < options.num_layers; ++layer) {
      auto own = [&](const std::string &role, const Shape &shape) {
        return parameter(role + "_l" + std::to_string(layer), shape,
                         {.init = Uniform{-bound, bound}});
      };
      options.weights.insert(
          options.weights.end(),
          {own("weight_ih", {4 * width, layer == 0 ? x.size(-1) : width}),
           own("weight_hh", {4 * width, width}),
           own("bias_ih", {4 * width}) + pad(constant({1}, {width}), {width, 2 * width}),
           own("bias_hh", {4 * width})});
    }
    options.batch_first = true;
    Recurrent result = lstm("", x, options);
    result.output = dropout(result.output, options.dropout);
    return result;
  }

  Frames encode(Frames x) const {
    Scope scope("encoder");
    x = x.stacked(3);
    x.values = recur("early", x.values,
                     {.hidden_size = encoderWidth, .num_layers = earlyLayers, .dropout = drop})
                   .output;
    x.values = where(unsqueeze(arange(x.values.size(1)) < unsqueeze(x.lengths, 1), 2), x.values, 0);
    x = x.stacked(2);
    x.values = recur("late", x.values,
                     {.hidden_size = encoderWidth, .num_layers = lateLayers, .dropout = drop})
                   .output;
    return {linear("projection", x.values, {.out_features = jointWidth}), x.lengths};
  }

  /// The blank stands for the start of the text, and has no embedding.
  Recurrent predict(const Name &name, Tensor tokens, Tensor hidden = {}, Tensor cell = {}) const {
    Scope scope(name);
    Tensor x = embedding("embedding", where(tokens == blank, 0, tokens),
                         {.num_embeddings = blank, .embedding_dim = predictorWidth});
    Recurrent result = recur("lstm", where(unsqueeze(tokens == blank, 2), 0, x),
                             {.hidden_size = predictorWidth,
                              .num_layers = predictorLayers,
                              .dropout = 3 * drop,
                              .h_0 = hidden,
                              .c_0 = cell});
    result.output = linear("projection", result.output, {.out_features = jointWidth});
    return result;
  }

  Tensor join(const Name &name, Tensor heard, Tensor expected) const {
    return linear(name, dropout(relu(heard + expected), 3 * drop), {.out_features = classes});
  }

  /// Each iteration takes the likeliest class: the blank moves on to the next frame, and any other
  /// is written. There is room for twice as many tokens as a row of the data has.
  std::vector<Named> decode(const Frames &heard) const {
    const int64_t batch = heard.values.size(0), frames = heard.values.size(1),
                  room = 2 * mostTokens;
    auto filled = [&](int64_t value, int64_t size) {
      return batch_axis(constant({value}, {batch, size}, DType::I64));
    };
    Tensor end = unsqueeze(heard.lengths, 1);
    auto advance = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &) {
      const Tensor frame = carry[0], written = carry[1], text = carry[2];
      const Recurrent before = {carry[3], carry[4], carry[5]};
      Tensor place = expand(unsqueeze(minimum(frame, frames - 1), 2), {batch, 1, jointWidth});
      Tensor token =
          argmax(join(shared("joint"), gather(heard.values, 1, place), before.output), 2);
      Tensor writes = frame < end && token != blank;
      const Recurrent after = predict(shared("predictor"), token, before.h_n, before.c_n);
      return Scanned{.carry = {where(writes, frame, minimum(frame + 1, end)), written + writes,
                               where(writes && arange(room) == written, token, text),
                               where(unsqueeze(writes, 2), after.output, before.output),
                               where(writes, after.h_n, before.h_n),
                               where(writes, after.c_n, before.c_n)}};
    };
    const Recurrent start = predict(shared("predictor"), filled(blank, 1));
    const std::vector<Tensor> last =
        scan({filled(0, 1), filled(0, 1), filled(-1, room), start.output, start.h_n, start.c_n}, {},
             advance, {.length = frames + room})
            .carry;
    return {{"transcript", last[2]}, {"is_whole", squeeze(last[0] == end && last[1] <= room, 1)}};
  }

  Results operator()() const {
    Tensor audio = input("audio", {mostSamples}), samples = input("audio_length", {}, DType::I64);
    Tensor text = input("text", {mostTokens}, DType::I64),
           tokens = input("text_length", {}, DType::I64);
    text = where(arange(mostTokens) < unsqueeze(tokens, 1), text, blank);
    const Frames heard = encode(features(audio, samples));
    Tensor expected =
        predict("predictor", pad(text, {1, 0}, {.value = static_cast<double>(blank)})).output;
    Tensor logits = join("joint", unsqueeze(heard.values, 2), unsqueeze(expected, 1));
    return {.loss = rnnt_loss(logits, text, heard.lengths, tokens), .outputs = decode(heard)};
  }
};

} // namespace

Model rnnt() {
  const double warmup = number("warmup_epochs", 6, 0.5), hold = number("hold_epochs", 40, 6),
               decay = number("decay", 0.935, 0.65);
  auto rates = [=](double lr, const Progress &progress) {
    Tensor epochs = (progress.step + 1) / progress.steps_per_epoch;
    return maximum(lr * minimum(epochs / warmup, pow(decay, relu(epochs - warmup - hold))), 1e-5);
  };
  return {
      .graph = Rnnt(),
      .batch = count("batch", 16, 32),
      .train = Recipe{
          .optimizer = {lamb({.lr = number("lr", 4e-3, 1e-2), .eps = 1e-9, .weight_decay = 1e-3})
                            .with(rates)},
          .epochs = count("epochs", 80, 12),
          .eval_every_epoch = true,
          .clip_grad_norm = 1,
          .accumulate = count("accumulate", 64, 1),
          .ema_decay = number("ema", 0.999, 0.98)}};
}

} // namespace mlperf
