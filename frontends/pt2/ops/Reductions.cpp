// Reductions, running sums and sorting.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

#include <cmath>

namespace tinyc::pt2 {
namespace {

using Reducer = Tensor (*)(Operand, const Ints &, bool);

Tensor reduce(In in, Reducer reducer, Tensor x) {
  return reducer(x, in.integers("dim"), in.flag("keepdim"));
}

/// With `dim` as an empty list, these two reduce nothing.
Tensor test(In in, Reducer reducer) {
  Tensor truth = in.tensor() != false;
  return in.has("dim") && in.integers("dim").empty() ? (in.ignoreAll(), truth)
                                                     : reduce(in, reducer, truth);
}

Tensor variance(In in) {
  const double correction = in.real("correction", in.flag("unbiased", true));
  return var(in.tensor(), in.integers("dim"), {correction, in.flag("keepdim")});
}

/// PyTorch gives it the derivative 0 at 0.
Tensor root(Tensor x, double order = 2) {
  return where(x == 0, 0, pow(where(x == 0, 1, x), 1 / order));
}

Several<Tensor> both(Indexed pair) { return {pair.values, pair.indices}; }

/// `max` and `min` each have three meanings.
Several<Tensor> extreme(In in, Tensor (*ofTwo)(Operand, Operand),
                        Indexed (*along)(Operand, int64_t, bool), Reducer ofAll) {
  if (in.has("other"))
    return ofTwo(in.tensor(), in.tensor("other"));
  return in.has("dim") ? both(along(in.ranked(), in.integer("dim"), in.flag("keepdim")))
                       : Several<Tensor>(ofAll(in.tensor(), {}, false));
}

/// The element of this rank along `dim`, counted from 0.
Several<Tensor> ranked(In in, Tensor x, int64_t dim, int64_t rank) {
  auto [values, indices] = sort(x, dim);
  const SliceOptions one = {.dim = dim, .start = rank, .end = rank + 1};
  in.ignore({"keepdim"});
  return {reshape(slice(values, one), in.shape()), reshape(slice(indices, one), in.shape())};
}

/// Of equal elements, the last counts. Each round doubles how far back a result has looked.
Several<Tensor> runningExtreme(In in, bool isMax) {
  Tensor x = in.ranked();
  const int64_t axis = in.call.axis(in.integer("dim"), x), size = x.size(axis);
  Tensor own = expand(dsl::appendAxes(arange(size), x.dim() - 1 - axis), x.shape()), best = own;
  for (int64_t shift = 1; shift < size; shift *= 2) {
    Tensor earlier = gather(best, axis, maximum(own - shift, 0));
    Tensor old = gather(x, axis, earlier), now = gather(x, axis, best);
    best = where((isMax ? old > now : old < now) || (old != old && now == now), earlier, best);
  }
  return {gather(x, axis, best), best};
}

/// `linalg.norm` of two axes is a matrix norm, of which only Frobenius's is a vector norm too.
Tensor generalNorm(In in) {
  const Shape axes = in.integers("dim");
  const bool isOfMatrix = axes.size() == 2 || (axes.empty() && in.tensor().dim() == 2);
  const bool isFrobenius = in.text("ord") == "fro" || !in.has("ord");
  require(isFrobenius || !isOfMatrix, "of the norms of a matrix, tinyc has only Frobenius's");
  return vectorNorm(in.tensor(), isFrobenius ? 2 : in.real("ord"), axes, in.flag("keepdim"));
}

Tensor histogram(In in) {
  const int64_t bins = in.integer("bins", 100);
  const double low = in.real("min", 0), high = in.real("max", 0);
  require(low < high, "tinyc needs the histogram's range to be given");
  Tensor x = reshape(detach(in.tensor()), {-1, 1});
  Tensor bin = minimum(floor((x - low) * bins / (high - low)), bins - 1);
  return sum(x >= low && x <= high && bin == arange(bins), 0);
}

void addStatistics(OpTable &table) {
  for (auto [name, reducer] : std::initializer_list<std::pair<const char *, Reducer>>{
           {"sum", sum},
           {"mean", mean},
           {"prod", prod},
           {"amax", amax},
           {"amin", amin},
           {"logsumexp special_logsumexp", logsumexp}})
    table.add(name, [reducer](In in) { return reduce(in, reducer, in.converted()); });
  table.add("any", [](In in) { return test(in, amax); });
  table.add("all", [](In in) { return test(in, amin); });
  table.add("nansum", [](In in) {
    return reduce(in, sum, where(in.tensor() == in.tensor(), in.tensor(), 0));
  });
  table.add("aminmax", [](In in) -> Several<Tensor> {
    return {reduce(in, amin, in.tensor()), reduce(in, amax, in.tensor())};
  });
  table.add("histc", histogram);
  table.add("var", variance);
  table.add("std", [](In in) { return root(variance(in)); });
  table.add("var_mean",
            [](In in) -> Several<Tensor> { return {variance(in), reduce(in, mean, in.tensor())}; });
  table.add("std_mean", [](In in) -> Several<Tensor> {
    return {root(variance(in)), reduce(in, mean, in.tensor())};
  });
  table.add("linalg_vector_norm norm", [](In in) {
    return vectorNorm(in.tensor(), in.real("ord", in.real("p", 2)), in.integers("dim"),
                      in.flag("keepdim"));
  });
  table.add("linalg_norm", generalNorm);
  table.add("cumsum", [](In in) { return cumsum(in.converted(), in.integer("dim")); });
  table.add("cumprod", [](In in) { return cumprod(in.converted(), in.integer("dim")); });
  table.add("softmax _softmax special_softmax", [](In in) {
    return in.ignore({"half_to_float"}), softmax(in.converted(), in.integer("dim"));
  });
  table.add("log_softmax _log_softmax special_log_softmax", [](In in) {
    return in.ignore({"half_to_float"}), log_softmax(in.converted(), in.integer("dim"));
  });
  table.add("_safe_softmax", [](In in) {
    Tensor isBlind = amax(in.converted(), in.integer("dim"), true) == -INFINITY;
    return where(isBlind, 0, softmax(where(isBlind, 0, in.converted()), in.integer("dim")));
  });
}

void addOrder(OpTable &table) {
  table.add("max", [](In in) { return extreme(in, maximum, max, amax); });
  table.add("min", [](In in) { return extreme(in, minimum, min, amin); });
  for (auto [name, find] : {std::pair("argmax", &argmax), std::pair("argmin", &argmin)})
    table.add(name, [find](In in) {
      return find(in.tensor(), in.has("dim") ? std::optional(in.integer("dim")) : std::nullopt,
                  in.flag("keepdim"));
    });
  table.add("sort", [](In in) {
    return in.ignore({"stable"}),
           both(sort(in.ranked(), in.integer("dim", -1), in.flag("descending")));
  });
  table.add("argsort", [](In in) {
    return in.ignore({"stable"}),
           argsort(in.ranked(), in.integer("dim", -1), in.flag("descending"));
  });
  table.add("topk", [](In in) {
    in.ignore({"sorted"});
    return both(
        topk(in.ranked(), in.integer("k"), in.integer("dim", -1), in.flag("largest", true)));
  });
  table.add("kthvalue", [](In in) {
    return ranked(in, in.ranked(), in.integer("dim", -1), in.integer("k") - 1);
  });
  table.add("median", [](In in) {
    Tensor x = in.has("dim") ? in.ranked() : reshape(in.tensor(), {-1});
    const int64_t dim = in.integer("dim", 0);
    Several<Tensor> middle = ranked(in, x, dim, (x.size(dim) - 1) / 2);
    middle[0] = where(reshape(amax(x != x, dim), in.shape()), NAN, middle[0]);
    return middle;
  });
  table.add("cummax", [](In in) { return runningExtreme(in, true); });
  table.add("cummin", [](In in) { return runningExtreme(in, false); });
}

} // namespace

Tensor vectorNorm(Tensor x, double order, const Shape &axes, bool keepdim) {
  if (std::isinf(order))
    return (order > 0 ? amax : amin)(abs(x), axes, keepdim);
  if (order == 0 || order == 1)
    return sum(order == 0 ? to(x != 0, DType::F32) : abs(x), axes, keepdim);
  Tensor powers =
      order == 2 ? x * x
                 : where(x == 0, order > 0 ? 0.0 : INFINITY, pow(where(x == 0, 1, abs(x)), order));
  return root(sum(powers, axes, keepdim), order);
}

void addReductions(OpTable &table) {
  addStatistics(table);
  addOrder(table);
}

} // namespace tinyc::pt2
