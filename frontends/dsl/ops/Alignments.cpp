// Losses that sum over all alignments of two sequences: the forward algorithm as a scan, whose
// gradient is the backward algorithm.

#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// The logarithm of no probability. −∞ would turn the gradient of a sum of such terms into NaN.
constexpr double impossible = -1e30;

/// Each state's value, as the state `distance` further on sees it.
Tensor fromEarlier(Tensor x, int64_t distance, double fill) {
  return pad(x, {distance, -distance}, {.value = fill});
}

/// The logarithm of a sum of probabilities, from those of its terms.
Tensor logOfSum(Tensor first, std::initializer_list<Tensor> others) {
  Tensor largest = first;
  for (Tensor other : others)
    largest = maximum(largest, other);
  largest = detach(largest);
  Tensor total = exp(first - largest);
  for (Tensor other : others)
    total += exp(other - largest);
  return log(total) + largest;
}

Tensor checkedLengths(const Call &call, const Operand &given, StringRef what, int64_t batch,
                      int64_t longest) {
  Tensor lengths = call.indices(given, what);
  call.require(lengths.shape() == Shape{batch}, what, " need the shape ", Shape{batch}, ", not ",
               lengths);
  return appendAxes(call.checked(lengths, longest + 1, compose("one of ", what)), 1);
}

} // namespace

Tensor ctc_loss(Operand log_probs, Operand targets, Operand input_lengths, Operand target_lengths,
                CtcLossOptions options) {
  Call call("ctc_loss", log_probs);
  Tensor scores = call.floats(log_probs, "the log-probabilities");
  Tensor labels = call.indices(targets, "the targets");
  call.require(scores.dim() == 3 && labels.dim() == 2 && labels.size(0) == scores.size(1),
               "the log-probabilities and the targets need the shapes [T, N, C] and [N, S], not ",
               scores, " and ", labels);
  const int64_t steps = scores.size(0), batch = scores.size(1), classes = scores.size(2);
  const int64_t longest = labels.size(1), states = 2 * longest + 1;
  call.requireWithin("blank", options.blank, 0, classes - 1);
  Tensor duration = checkedLengths(call, input_lengths, "the input lengths", batch, steps);
  Tensor length = checkedLengths(call, target_lengths, "the target lengths", batch, longest);
  labels =
      call.checked(where(arange(longest) < length, labels, options.blank), classes, "a target");

  // The states are the labels, with a blank before, between and after them.
  Tensor emitted = call.wrap(call->pad(call.value(labels), 1, 1, 2, states, options.blank));
  Tensor maySkip = emitted != fromEarlier(emitted, 2, options.blank);
  Tensor emissions = clamp(gatherAlong(call, scores, 2, emitted, states), {.min = impossible});
  Tensor state = arange(states),
         start = expand(where(state == 0, 0.0, impossible), {batch, states});
  auto advance = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &entries) {
    Tensor stay = carry[0], move = fromEarlier(stay, 1, impossible);
    Tensor skip = where(maySkip, fromEarlier(stay, 2, impossible), impossible);
    return Scanned{.carry = {where(entries[1], logOfSum(stay, {move, skip}) + entries[0], stay)}};
  };
  Tensor isLive = appendAxes(arange(steps), 2) < duration;
  Tensor reached = scan({start}, {where(isLive, emissions, 0), isLive}, advance).carry[0];

  Tensor isFinal = state == 2 * length || state == 2 * length - 1;
  Tensor losses = -logsumexp(where(isFinal, reached, impossible), 1);
  losses = where(losses > -impossible / 2, options.zero_infinity ? 0 : INFINITY, losses);
  if (options.reduction == Reduction::Mean)
    losses /= maximum(squeeze(length, 1), 1);
  return call.result(reduceLosses(losses, options.reduction));
}

Tensor rnnt_loss(Operand logits, Operand targets, Operand logit_lengths, Operand target_lengths,
                 RnntLossOptions options) {
  Call call("rnnt_loss", logits);
  Tensor scores = call.floats(logits, "the logits"), labels = call.indices(targets, "the targets");
  call.require(scores.dim() == 4 && labels.shape() == Shape{scores.size(0), scores.size(2) - 1},
               "the logits and the targets need the shapes [N, T, U + 1, C] and [N, U], not ",
               scores, " and ", labels);
  const int64_t batch = scores.size(0), frames = scores.size(1), states = scores.size(2),
                classes = scores.size(3), diagonals = frames + states - 1;
  call.requireWithin("blank", options.blank, -classes, classes - 1);
  const int64_t blank = (options.blank + classes) % classes;
  Tensor duration = checkedLengths(call, logit_lengths, "the logit lengths", batch, frames);
  Tensor length = checkedLengths(call, target_lengths, "the target lengths", batch, states - 1);
  duration = call.checked(duration, duration > 0, "one of the logit lengths",
                          compose("[1, ", frames + 1, ")"));
  Tensor state = arange(states);
  labels = call.checked(where(state < length, pad(labels, {0, 1}), blank), classes, "a target");

  // From (frame, state), a blank leads to the next frame and the label to the next state.
  auto exists = [&](Tensor frame) {
    return appendAxes(
        frame >= 0 && frame < appendAxes(duration, 1) && state <= appendAxes(length, 1), 1);
  };
  Tensor used = where(exists(appendAxes(arange(frames), 1)), scores, 0);
  // Comparing with every class fuses with the softmax, in both passes, where a gather would not.
  Tensor ofLabel = sum(where(unsqueeze(indicate(call, labels, classes, 2), 1), used, 0), 3, true);
  Tensor moves = cat({slice(used, {.dim = 3, .start = blank, .end = blank + 1}), ofLabel}, 3);
  if (options.fused_log_softmax)
    moves -= logsumexp(used, 3, true);

  // The points of a diagonal, where frame + state is the same, follow from the diagonal before.
  Tensor frame = appendAxes(arange(diagonals), 1) - state;
  moves = gatherAlong(call, clamp(moves, {.min = impossible}), 1, appendAxes(frame, 1), diagonals);
  const std::vector<Tensor> ways = chunk(where(exists(frame), moves, impossible), 2, 3);
  auto advance = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &entries) {
    Tensor byBlank = carry[0] + entries[0],
           byLabel = fromEarlier(carry[0] + entries[1], 1, impossible);
    return Scanned{.carry = {where(entries[2], logOfSum(byBlank, {byLabel}), carry[0])}};
  };
  Tensor start = expand(where(state == 0, 0.0, impossible), {batch, states});
  Tensor isLive = appendAxes(arange(diagonals) < duration + length, 1);
  Tensor reached =
      scan({start}, {squeeze(ways[0], 3), squeeze(ways[1], 3), isLive}, advance, {.dim = 1})
          .carry[0];

  Tensor losses = -squeeze(gatherAlong(call, reached, 1, length, 1), 1);
  losses = where(losses > -impossible / 2, INFINITY, losses);
  if (options.clamp > 0) {
    Tensor slope = detach(clamp(grad(sum(losses), used), {-options.clamp, options.clamp}));
    losses = detach(losses) + sum(where(slope != 0, slope * (used - detach(used)), 0), {1, 2, 3});
  }
  return call.result(reduceLosses(losses, options.reduction));
}

} // namespace tinyc
