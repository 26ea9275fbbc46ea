// Continues a prompt with a byte-level language model such as samples/models/gpt.json.
//
//     generate gpt.so weights.safetensors "Once upon a time" [BYTES [TEMPERATURE]]
//
// The library is loaded at run time, so it may have any context, width and depth. One compiled
// with `-D batch=1` is the fastest here, and takes the same weights.

#include "tinyc/Session.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <dlfcn.h>
#include <random>
#include <span>

namespace {

constexpr int64_t byteValues = 256;

const tinyc_model *loadModel(const std::string &path) {
  void *library =
      dlopen((path.find('/') == std::string::npos ? "./" + path : path).c_str(), RTLD_NOW);
  void *entry = library ? dlsym(library, TINYC_ENTRY_SYMBOL) : nullptr;
  if (!entry)
    throw std::runtime_error(dlerror());
  return reinterpret_cast<tinyc_entry_function>(entry)();
}

/// Maps a row of tokens to `[context, vocabulary]` scores, each for the token after its place.
class LanguageModel {
public:
  LanguageModel(const std::string &library, const std::string &weights)
      : session(loadModel(library)) {
    const tinyc_info &info = session.info();
    if (info.input_count != 1 || info.inputs[0]->dtype != TINYC_I64 || info.inputs[0]->rank != 1 ||
        info.output_count != 1 || info.outputs[0]->dtype != TINYC_F32 ||
        info.outputs[0]->rank != 3 || info.outputs[0]->shape[1] > info.inputs[0]->shape[0])
      throw std::runtime_error(library + ": the model does not map i64 tokens to their scores");
    context = info.outputs[0]->shape[1];
    vocabulary = info.outputs[0]->shape[2];
    tokens.resize(info.inputs[0]->shape[0]);
    scores.resize(info.outputs[0]->bytes / sizeof(float));
    session.load(weights);
  }

  std::span<const float> scoreNextByte(const std::string &text) {
    // Attention is causal, so what follows a short text in the row changes none of its scores.
    int64_t length = std::min<int64_t>(std::ssize(text), context);
    std::transform(text.end() - length, text.end(), tokens.begin(),
                   [](unsigned char byte) { return byte; });
    const void *input = tokens.data();
    void *output = scores.data();
    session.predict(tinyc_rows(1, &input), &output);
    return std::span(scores).subspan((length - 1) * vocabulary, std::min(vocabulary, byteValues));
  }

private:
  tinyc::Session session;
  int64_t context = 0, vocabulary = 0;
  std::vector<int64_t> tokens;
  std::vector<float> scores;
};

/// At temperature 0, always the likeliest.
int sample(std::span<const float> scores, double temperature, std::mt19937 &random) {
  auto best = std::ranges::max_element(scores);
  if (temperature == 0)
    return static_cast<int>(best - scores.begin());
  std::vector<double> weights;
  for (float score : scores)
    weights.push_back(std::exp((score - *best) / temperature));
  return std::discrete_distribution<>(weights.begin(), weights.end())(random);
}

/// Negative if `text` is no number.
double parseNumber(const char *text) {
  char *end = nullptr;
  double number = std::strtod(text, &end);
  return end != text && !*end && std::isfinite(number) ? number : -1;
}

} // namespace

int main(int argc, char **argv) {
  auto count = static_cast<int64_t>(argc > 4 ? parseNumber(argv[4]) : 300);
  double temperature = argc > 5 ? parseNumber(argv[5]) : 0.8;
  if (argc < 4 || argc > 6 || !*argv[3] || count < 0 || temperature < 0) {
    std::fputs("usage: generate LIB WEIGHTS PROMPT [BYTES [TEMPERATURE]]\n", stderr);
    return 2;
  }
  try {
    LanguageModel model(argv[1], argv[2]);
    std::mt19937 random(std::random_device{}());
    std::string text = argv[3];
    std::fputs(text.c_str(), stdout);
    for (int64_t i = 0; i < count; ++i) {
      text += static_cast<char>(sample(model.scoreNextByte(text), temperature, random));
      std::putchar(text.back());
      std::fflush(stdout);
    }
    std::putchar('\n');
  } catch (const std::exception &error) {
    std::fprintf(stderr, "generate: error: %s\n", error.what());
    return 1;
  }
}
