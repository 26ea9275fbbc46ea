// New tensors, random numbers and dropout.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

#include <cmath>

namespace tinyc::pt2 {
namespace {

Tensor filled(In in, const Operand &value) {
  in.ignoreAll();
  return in.call.wrap(in.call.stretch(value, in.shape(), in.dtype()));
}

/// PyTorch computes these in double precision, so they are worked out here.
Tensor progression(In in, double start, double step) {
  constexpr int64_t longest = 1 << 24;
  const int64_t count = llvm::product_of(in.shape());
  in.ignoreAll();
  if (start == std::trunc(start) && step == std::trunc(step) &&
      std::abs(start) + std::abs(step) * count < 0x1p53) {
    Tensor places = arange(count) * static_cast<int64_t>(step);
    return start == 0 ? places : places + static_cast<int64_t>(start);
  }
  require(count <= longest, "a range of fractions is over the limit of ", longest, " elements");
  std::vector<double> values(count);
  for (auto [place, value] : llvm::enumerate(values))
    value = start + step * static_cast<double>(place);
  return constant(values, {count});
}

/// The result's shape says all that the arguments from here on do.
Tensor uniform(In in) { return in.ignoreAll(), rand(in.shape()); }
Tensor normal(In in) { return in.ignoreAll(), randn(in.shape()); }

/// With one probability for all elements, it is a mask for dropout or for stochastic depth, which
/// outside training gives way to its mean.
Tensor bernoulli(In in) {
  const bool isMask =
      in.has("p") ? !in.isTensor("p") : StringRef(in.node.target).ends_with("_.float");
  const Operand p = isMask || in.has("p") ? in.operand("p", 0.5) : in.operand(0);
  return isMask && !in.trains(true) ? filled(in, p) : uniform(in) < p;
}

/// With `byChannel`, whole channels are kept or dropped.
Tensor drawKept(In in, bool byChannel) {
  Shape shape = in.shape();
  for (int64_t &size :
       llvm::drop_begin(shape, byChannel ? std::min<size_t>(shape.size(), 2) : shape.size()))
    size = 1;
  return rand(shape) >= in.real("p");
}

bool drops(In in) { return in.trains(in.flag("train", true)) && in.real("p") > 0; }

Several<Tensor> drop(In in, bool byChannel) {
  const double p = in.real("p");
  if (!drops(in))
    return {in.tensor(), constant({true}, in.shape(), DType::Bool)};
  if (!byChannel && training() && in.results.size() == 1)
    return dropout(in.tensor(), p);
  Tensor isKept = drawKept(in, byChannel);
  return {where(isKept, in.tensor() * (p < 1 ? 1 / (1 - p) : 0), 0), isKept};
}

/// What is dropped becomes SELU's lowest value, and the mean and the variance stay.
Tensor dropForSelu(In in, bool byChannel) {
  constexpr double lowest = -1.7580993408473766;
  const double p = in.real("p"),
               scale = p < 1 ? 1 / std::sqrt((lowest * lowest * p + 1) * (1 - p)) : 0;
  return drops(in) ? (where(drawKept(in, byChannel), in.tensor(), lowest) - lowest * p) * scale
                   : in.tensor();
}

} // namespace

void addSources(OpTable &table) {
  table.add("zeros zeros_like new_zeros zero empty empty_like new_empty empty_strided "
            "new_empty_strided empty_permuted",
            [](In in) { return filled(in, 0); });
  table.add("ones ones_like new_ones", [](In in) { return filled(in, 1); });
  table.add("full full_like new_full", [](In in) { return filled(in, in.operand("fill_value")); });
  table.add("fill", [](In in) { return filled(in, in.operand("value")); });
  table.add("scalar_tensor", [](In in) { return filled(in, in.operand(0)); });
  table.add("arange",
            [](In in) { return progression(in, in.real("start", 0), in.real("step", 1)); });
  table.add("linspace", [](In in) {
    return progression(in, in.real("start"),
                       (in.real("end") - in.real("start")) / std::max(in.real("steps") - 1, 1.0));
  });
  table.add("eye", [](In in) {
    return unsqueeze(arange(in.integer("n")), 1) == arange(in.integer("m", in.integer("n")));
  });

  table.add("rand rand_like", uniform);
  table.add("randn randn_like", normal);
  table.add("uniform", [](In in) {
    return uniform(in) * (in.real("to", 1) - in.real("from", 0)) + in.real("from", 0);
  });
  table.add("normal normal_functional", [](In in) {
    return detach(normal(in) * in.operand("std", 1) + in.operand("mean", 0));
  });
  table.add("randint randint_like", [](In in) {
    const int64_t low = in.integer("low", 0);
    in.ignoreAll();
    return dsl::integersPerRow(in.call, in.shape(), in.integer("high") - low) + low;
  });
  table.add("randperm", [](In in) { return in.ignoreAll(), argsort(rand(in.shape()), 0); });
  table.add("bernoulli", bernoulli);
  table.add("dropout native_dropout", [](In in) { return drop(in, false); });
  table.add("feature_dropout", [](In in) { return drop(in, true); });
  table.add("alpha_dropout", [](In in) { return dropForSelu(in, false); });
  table.add("feature_alpha_dropout", [](In in) { return dropForSelu(in, true); });
  table.add("rrelu", [](In in) {
    const double lower = in.real("lower", 1. / 8), range = in.real("upper", 1. / 3) - lower;
    Tensor share = in.trains(in.flag("training")) ? rand(in.shape()) : identity(0.5);
    return where(in.tensor() > 0, in.tensor(), in.tensor() * (lower + range * share));
  });
}

} // namespace tinyc::pt2
