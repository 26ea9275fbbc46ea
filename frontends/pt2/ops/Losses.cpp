#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

Reduction reductionOf(In in) {
  const int64_t number = in.integer("reduction", 1);
  return number == 0 ? Reduction::None : number == 1 ? Reduction::Mean : Reduction::Sum;
}

/// A loss of the operand's difference from its target.
void addDistance(OpTable &table, StringRef name, Tensor (*loss)(In, Tensor error)) {
  table.add(name, [=](In in) {
    return dsl::reduceLosses(loss(in, in.tensor() - in.tensor(1)), reductionOf(in));
  });
}

Tensor huber(Tensor error, double delta) {
  return huber_loss(error, constant({0}, error.shape()), {Reduction::None, delta});
}

/// PyTorch keeps each logarithm above -100.
Tensor binaryCrossEntropy(In in) {
  Tensor p = in.tensor(), target = in.tensor(1);
  Tensor ofTrue = where(p > 0, log(where(p > 0, p, 1)), -100),
         ofFalse = where(p < 1, log1p(where(p < 1, -p, 0)), -100);
  Tensor losses = -(target * ofTrue + (1 - target) * ofFalse);
  return dsl::reduceLosses(in.has("weight") ? losses * in.tensor("weight") : losses,
                           reductionOf(in));
}

Tensor lengthsOf(In in, Key key) {
  if (in.isTensor(key))
    return reshape(in.tensor(key), {-1});
  const Shape lengths = in.integers(key);
  return constant(lengths, {std::ssize(lengths)}, DType::I64);
}

} // namespace

void addLosses(OpTable &table) {
  table.add("cross_entropy_loss", [](In in) {
    return cross_entropy(in.tensor(), in.tensor(1),
                         {.ignore_index = in.integer("ignore_index", -100),
                          .reduction = reductionOf(in),
                          .label_smoothing = in.real("label_smoothing", 0),
                          .weight = in.optional("weight")});
  });
  table.add("nll_loss nll_loss2d nll_loss_nd nll_loss_forward nll_loss2d_forward", [](In in) {
    return nll_loss(in.tensor(), in.tensor(1),
                    {.ignore_index = in.integer("ignore_index", -100),
                     .reduction = reductionOf(in),
                     .weight = in.optional("weight")});
  });
  addDistance(table, "mse_loss", [](In, Tensor error) { return square(error); });
  addDistance(table, "l1_loss", [](In, Tensor error) { return abs(error); });
  addDistance(table, "huber_loss",
              [](In in, Tensor error) { return huber(error, in.real("delta", 1)); });
  addDistance(table, "smooth_l1_loss", [](In in, Tensor error) {
    const double beta = in.real("beta", 1);
    return beta == 0 ? abs(error) : huber(error, beta) / beta;
  });
  table.add("binary_cross_entropy", binaryCrossEntropy);
  table.add("binary_cross_entropy_with_logits", [](In in) {
    return bce_with_logits(in.tensor(), in.tensor(1), reductionOf(in),
                           {in.optional("weight"), in.optional("pos_weight")});
  });
  table.add("kl_div", [](In in) {
    Tensor target = in.tensor(1);
    Tensor losses = in.flag("log_target")
                        ? exp(target) * (target - in.tensor())
                        : target * (log(where(target == 0, 1, target)) - in.tensor());
    return dsl::reduceLosses(losses, reductionOf(in));
  });
  table.add("ctc_loss", [](In in) {
    return ctc_loss(in.tensor(), in.tensor(1), lengthsOf(in, "input_lengths"),
                    lengthsOf(in, "target_lengths"),
                    {in.integer("blank", 0), reductionOf(in), in.flag("zero_infinity")});
  });
}

} // namespace tinyc::pt2
