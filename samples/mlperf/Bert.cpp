// BERT's pretraining. The names are those of transformers' BertForPreTraining.

#include "Tasks.h"

namespace mlperf {
namespace {

struct Bert {
  int64_t length = count("length", 512, 48), vocab = count("vocab", 30522, 2048),
          positions = count("positions", 512, 48);
  int64_t width = count("width", 1024, 128), heads = count("heads", 16, 4),
          layers = count("layers", 24, 2);
  int64_t mostMasked = count("most_masked", 76, 8);
  /// [CLS] and [SEP] come just before it, and [PAD] is 0.
  int64_t maskToken = count("mask_token", 103, 4);
  double drop = number("dropout", 0.1, 0);
  Draws draws;
  ParameterOptions weight = {.init = Normal{.std = 0.02, .truncated = true}}, zeros = {.init = 0};

  Tensor dense(const Name &name, Tensor x, int64_t features) const {
    return linear(name, x, {.out_features = features, .weight = weight, .bias = zeros});
  }

  static Tensor norm(Tensor x) { return layer_norm("LayerNorm", x, {.eps = 1e-12}); }

  Tensor embed(Tensor tokens, Tensor segments) const {
    Scope scope("embeddings");
    auto table = [&](const char *name, Tensor index, int64_t entries) {
      return embedding(name, index,
                       {.num_embeddings = entries, .embedding_dim = width, .weight = weight});
    };
    Tensor x = table("word_embeddings", tokens, vocab);
    x += table("token_type_embeddings", segments, 2);
    x += table("position_embeddings", arange(length), positions);
    return dropout(norm(x), drop);
  }

  Tensor addAndNorm(const Name &name, Tensor x, Tensor branch) const {
    Scope scope(name);
    return norm(x + dropout(dense("dense", branch, width), drop));
  }

  Tensor layer(const Name &name, Tensor x, Tensor isToken) const {
    Scope scope(name);
    auto project = [&](const std::string &role) {
      return transpose(
          reshape(dense("attention.self." + role, x, width), {x.size(0), length, heads, -1}), 1, 2);
    };
    Tensor query = project("query"), key = project("key"), value = project("value");
    Tensor attended = attention(query, key, value,
                                {.mask = reshape(isToken, {-1, 1, 1, length}), .dropout_p = drop});
    x = addAndNorm("attention.output", x, flatten(transpose(attended, 1, 2), 2));
    return addAndNorm("output", x, gelu(dense("intermediate.dense", x, 4 * width)));
  }

  struct Scores {
    Tensor tokens, nextSentence;
  };
  /// Scores the tokens at `places`.
  Scores network(Tensor tokens, Tensor segments, Tensor isToken, Tensor places,
                 bool isShared) const {
    Tensor x, pooled;
    {
      Scope scope(Name("bert", isShared));
      x = embed(tokens, segments);
      for (int64_t i = 0; i < layers; ++i)
        x = layer("encoder.layer." + std::to_string(i), x, isToken);
      pooled = tanh(dense("pooler.dense", flatten(slice(x, {.dim = 1, .end = 1})), width));
    }
    Scope scope(Name("cls", isShared));
    x = gather(x, 1, expand(unsqueeze(places, 2), {x.size(0), places.size(1), width}));
    {
      Scope transform("predictions.transform");
      x = norm(gelu(dense("dense", x, width)));
    }
    return {linear("predictions", x,
                   {.out_features = vocab,
                    .weight = state("bert.embeddings.word_embeddings.weight"),
                    .bias = zeros}),
            dense("seq_relationship", pooled, 2)};
  }

  struct Masked {
    Tensor tokens, places, labels;
  };
  /// Picks 15% of the tokens. Of those, 80% become [MASK], 10% any token, and 10% stay.
  Masked mask(Tensor tokens) const {
    Tensor isWord = tokens != 0 && tokens != maskToken - 1 && tokens != maskToken - 2;
    const auto [order, places] =
        topk(where(isWord, draws.uniform("order", tokens.shape()), -1), mostMasked);
    Tensor wanted = maximum(round(0.15 * sum(tokens != 0, 1, true)), 1);
    Tensor isPicked = order >= 0 && arange(mostMasked) < wanted,
           original = gather(tokens, 1, places);
    Tensor fate = draws.uniform("fate", places.shape());
    Tensor stranger = to(draws.uniform("stranger", places.shape()) * vocab, DType::I64);
    Tensor shown =
        where(!isPicked || fate >= 0.9, original, where(fate < 0.8, maskToken, stranger));
    return {scatter(tokens, 1, places, shown), places, where(isPicked, original, -100)};
  }

  Results operator()() const {
    Tensor tokens = input("input_ids", {length}, DType::I64);
    Tensor segments = input("token_type_ids", {length}, DType::I64);
    Tensor isRandomPair = input("next_sentence_label", {}, DType::I64);
    const Masked masked = mask(tokens);
    const Scores scores = network(masked.tokens, segments, tokens != 0, masked.places, false);
    Tensor ofTokens = cross_entropy(scores.tokens, masked.labels, {.dim = -1});
    Tensor ofPairs = cross_entropy(scores.nextSentence, isRandomPair);

    // Prediction takes the tokens as they are.
    const Scores plain =
        network(tokens, segments, tokens != 0, expand(arange(length), tokens.shape()), true);
    const Indexed guesses = topk(log_softmax(plain.tokens), 5);
    return {.loss = ofTokens + ofPairs,
            .metrics = {{"masked_loss", ofTokens},
                        {"next_sentence_loss", ofPairs},
                        {"masked_accuracy", accuracy(scores.tokens, masked.labels, {.dim = -1})},
                        {"next_sentence_accuracy", accuracy(scores.nextSentence, isRandomPair)}},
            .outputs = {{"guesses", guesses.indices},
                        {"log_probabilities", guesses.values},
                        {"next_sentence", plain.nextSentence}}};
  }
};

} // namespace

Model bert() {
  const double lr = number("lr", 3.5e-4, 6e-3);
  const Schedule rates = linear_schedule({.warmup = {.steps = number("warmup_steps", 0, 100)}});
  // LAMB leaves biases and norms out of its decay and its ratio, which makes it Adam for those.
  return {.graph = Bert(),
          .batch = count("batch", 8, 64),
          .train = Recipe{
              .optimizer = {adam({.lr = lr, .eps = 1e-6}).on({"*.bias", "*LayerNorm*"}).with(rates),
                            lamb({.lr = lr, .weight_decay = 0.01}).with(rates)},
              .steps = count("steps", 13700, 3000),
              .eval_every = count("eval_every", 600, 1000),
              .clip_grad_norm = 1,
              .accumulate = count("accumulate", 32, 1)}};
}

} // namespace mlperf
