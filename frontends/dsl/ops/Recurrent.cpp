// The recurrent layers. Each direction of each layer is one product for the inputs of all steps,
// and then a scan.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

enum class Cell : uint8_t { Plain, Gru, Lstm };

/// The hidden state, and for an LSTM the cell state.
using State = std::vector<Tensor>;

class Network {
public:
  Network(const Layer &layer, Cell cell, const RecurrentOptions &options)
      : layer(layer), cell(cell), options(options), directions(options.bidirectional ? 2 : 1),
        outputSize(options.proj_size > 0 ? options.proj_size : options.hidden_size) {
    constexpr int64_t mostLayers = 1000;
    layer.requireWithin("hidden_size", options.hidden_size, 1);
    layer.requireWithin("num_layers", options.num_layers, 1, mostLayers);
    layer.requireProbability("dropout", options.dropout);
    layer.require(cell == Cell::Lstm || (options.proj_size == 0 && !options.c_0.defined()),
                  "only an 'lstm' has 'proj_size' and 'c_0'");
    layer.require(options.proj_size >= 0 && options.proj_size < options.hidden_size,
                  "'proj_size' must be at least 0 and below 'hidden_size', not ",
                  options.proj_size);
  }

  Recurrent run(const Operand &x) {
    Tensor sequence = layer.floats(x);
    layer.require(sequence.dim() == 3, "the operand needs the axes ",
                  options.batch_first ? "batch, time" : "time, batch",
                  " and features, but has shape ", sequence);
    sequence = options.batch_first ? transpose(sequence, 0, 1) : sequence;
    State first = {firstState(options.h_0, "h_0", sequence, outputSize)};
    if (cell == Cell::Lstm)
      first.push_back(firstState(options.c_0, "c_0", sequence, options.hidden_size));
    if (options.lengths.defined()) {
      isLive = liveSteps(sequence);
      sequence = where(isLive, sequence, 0);
    }

    std::array<std::vector<Tensor>, 2> last;
    for (int64_t depth = 0; depth < options.num_layers; ++depth) {
      Tensor input = sequence;
      // With the batch in front, an example's draws do not depend on the size of its batch.
      if (depth > 0 && options.dropout > 0)
        input = transpose(dropout(transpose(sequence, 0, 1), options.dropout), 0, 1);
      std::vector<Tensor> outputs;
      for (int64_t direction = 0; direction < directions; ++direction) {
        const int64_t own = depth * directions + direction;
        State state;
        for (Tensor all : first)
          state.push_back(squeeze(slice(all, {.start = own, .end = own + 1}), 0));
        const Scanned scanned = runDirection(input, state, depth, /*isReverse=*/direction == 1);
        outputs.push_back(scanned.stacked[0]);
        for (auto [list, final] : llvm::zip(last, scanned.carry))
          list.push_back(final);
      }
      sequence = cat(outputs, -1);
      sequence = isLive.defined() ? where(isLive, sequence, 0) : sequence;
    }
    return {layer.result(options.batch_first ? transpose(sequence, 0, 1) : sequence),
            layer.result(stack(last[0])),
            cell == Cell::Lstm ? layer.result(stack(last[1])) : Tensor()};
  }

private:
  struct Weights {
    Tensor input, hidden, inputBias, hiddenBias, projection;
  };

  Tensor firstState(Tensor given, StringRef name, Tensor sequence, int64_t size) const {
    const Shape shape = {options.num_layers * directions, sequence.size(1), size};
    if (!given.defined())
      return constant({0}, shape);
    layer.require(given.shape() == shape, "'", name, "' must have shape ", shape, ", not ", given);
    return layer.floats(given, compose("'", name, "'"));
  }

  /// Of the shape [time, batch, 1].
  Tensor liveSteps(Tensor sequence) const {
    Tensor lengths = layer.indices(options.lengths, "'lengths'");
    layer.require(lengths.shape() == Shape{sequence.size(1)},
                  "'lengths' needs one number for each of the ", sequence.size(1),
                  " examples, but has shape ", lengths);
    lengths = layer.checked(lengths, sequence.size(0) + 1, "a length");
    return appendAxes(arange(sequence.size(0)), 2) < appendAxes(lengths, 1);
  }

  Weights declare(int64_t features, int64_t depth, bool isReverse) {
    const int64_t size = options.hidden_size, gates = cell == Cell::Lstm  ? 4
                                                      : cell == Cell::Gru ? 3
                                                                          : 1;
    auto own = [&](StringRef role, bool exists, const Shape &shape) {
      const double bound = 1 / std::sqrt(size);
      Weight given = exists;
      if (exists && !options.weights.empty()) {
        layer.require(weightsUsed < options.weights.size(), "there are too few 'weights'");
        given = options.weights[weightsUsed++];
      }
      return layer.optional(compose(role, "_l", depth, isReverse ? "_reverse" : ""), given, shape,
                            Uniform{-bound, bound});
    };
    return {own("weight_ih", true, {gates * size, features}),
            own("weight_hh", true, {gates * size, outputSize}),
            own("bias_ih", options.bias, {gates * size}),
            own("bias_hh", options.bias, {gates * size}),
            own("weight_hr", options.proj_size > 0, {outputSize, size})};
  }

  /// `fromInput` has the input's share of the gates, and each bias that can be added beforehand.
  State advance(const State &state, Tensor fromInput, const Weights &weights) const {
    Tensor fromHidden = matmulTransposed(layer, state[0], weights.hidden);
    if (cell == Cell::Plain) {
      Tensor total = fromInput + fromHidden;
      return {options.nonlinearity == Nonlinearity::Tanh ? tanh(total) : relu(total)};
    }
    if (cell == Cell::Gru) {
      const std::vector<Tensor> x = chunk(fromInput, 3, 1);
      const std::vector<Tensor> h =
          chunk(options.bias ? fromHidden + weights.hiddenBias : fromHidden, 3, 1);
      Tensor reset = sigmoid(x[0] + h[0]), keep = sigmoid(x[1] + h[1]);
      Tensor proposal = tanh(x[2] + reset * h[2]);
      return {proposal + keep * (state[0] - proposal)};
    }
    const std::vector<Tensor> gates = chunk(fromInput + fromHidden, 4, 1);
    Tensor kept = sigmoid(gates[1]) * state[1], admit = sigmoid(gates[0]);
    Tensor memory = kept + admit * tanh(gates[2]), reveal = sigmoid(gates[3]);
    Tensor hidden = reveal * tanh(memory);
    return {options.proj_size > 0 ? matmulTransposed(layer, hidden, weights.projection) : hidden,
            memory};
  }

  Scanned runDirection(Tensor input, const State &first, int64_t depth, bool isReverse) {
    const Weights weights = declare(input.size(2), depth, isReverse);
    std::vector<Tensor> sequences = {matmulTransposed(layer, input, weights.input)};
    if (options.bias)
      sequences[0] +=
          cell == Cell::Gru ? weights.inputBias : weights.inputBias + weights.hiddenBias;
    if (isLive.defined())
      sequences.push_back(isLive);
    auto body = [&](const State &state, const std::vector<Tensor> &entries) {
      State next = advance(state, entries[0], weights);
      for (auto [before, after] : llvm::zip(state, next))
        after = isLive.defined() ? where(entries[1], after, before) : after;
      return Scanned{next, {next[0]}};
    };
    return scan(first, sequences, body, {.reverse = isReverse});
  }

  const Layer &layer;
  Cell cell;
  const RecurrentOptions &options;
  int64_t directions, outputSize;
  /// Undefined without lengths.
  Tensor isLive;
  size_t weightsUsed = 0;
};

} // namespace

Recurrent rnn(const Name &name, Operand x, const RecurrentOptions &options) {
  return Network(Layer("rnn", name, x), Cell::Plain, options).run(x);
}

Recurrent gru(const Name &name, Operand x, const RecurrentOptions &options) {
  return Network(Layer("gru", name, x), Cell::Gru, options).run(x);
}

Recurrent lstm(const Name &name, Operand x, const RecurrentOptions &options) {
  return Network(Layer("lstm", name, x), Cell::Lstm, options).run(x);
}

} // namespace tinyc
