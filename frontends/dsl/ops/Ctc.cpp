// Connectionist temporal classification: the forward algorithm as a scan, whose gradient is the
// backward algorithm.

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
    Tensor largest = detach(maximum(maximum(stay, move), skip));
    Tensor total = exp(stay - largest);
    for (Tensor other : {move, skip})
      total += exp(other - largest);
    return Scanned{.carry = {where(entries[1], log(total) + largest + entries[0], stay)}};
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

} // namespace tinyc
