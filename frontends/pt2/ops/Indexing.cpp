// Ops that take positions from tensors.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

/// `x[:, i, j]`, with the indexed axes next to each other, and one position among all their
/// elements.
struct Selection {
  Selection(In in, Tensor operand, ArrayRef<Tensor> indices) : place(identity(0)) {
    Shape indexed;
    for (auto [axis, index] : llvm::enumerate(indices)) {
      if (!index.defined())
        continue;
      const int64_t size = operand.size(axis);
      Tensor own = in.call.indices(index, "an index");
      own = in.call.checked(own, own >= -size && own < size, "an index",
                            compose("[", -size, ", ", size, ")"));
      place = place * size + where(own < 0, own + size, own);
      indexed.push_back(axis);
    }
    require(!indexed.empty(), "there is no index");
    // As in NumPy, indices with a gap between them put their axes first.
    axis = indexed.back() - indexed.front() + 1 == std::ssize(indexed) ? indexed.front() : 0;
    order = ArrayRef(dsl::tiny::otherAxes(operand.dim(), indexed));
    order.insert(order.begin() + axis, indexed.begin(), indexed.end());
    entries = flatten(permute(operand, order), axis, axis + std::ssize(indexed) - 1);
    shape = entries.shape();
    const Shape selected = place.shape();
    shape.insert(shape.erase(shape.begin() + axis), selected.begin(), selected.end());
    place = reshape(place, {-1});
  }

  Tensor place, entries;
  int64_t axis;
  /// How the operand's axes were reordered, and the shape of what is selected.
  Shape order, shape;
};

Tensor index(In in) {
  const Selection selection(in, in.tensor(), in.tensors(1));
  return reshape(index_select(selection.entries, selection.axis, selection.place), selection.shape);
}

/// `x[:, mask] = values`.
Tensor putWhere(Tensor x, int64_t axis, Tensor mask, Tensor values, bool accumulates) {
  const int64_t later = x.dim() - axis - mask.dim();
  require(later >= 0, "the mask has too many axes");
  // The axis of the selected entries has an unknown size, so the values must not vary along it.
  const Shape own = values.shape();
  require(llvm::product_of(ArrayRef(own).drop_back(std::min<size_t>(later, own.size()))) == 1,
          "with a mask, tinyc puts only values that are the same for every place");
  values = reshape(values, ArrayRef(own).take_back(later));
  return where(dsl::appendAxes(mask, later), accumulates ? x + values : values, x);
}

Tensor putAt(In in, Tensor x, ArrayRef<Tensor> indices, Tensor values, bool accumulates) {
  auto isGiven = std::mem_fn(&Tensor::defined);
  if (const Tensor *mask = llvm::find_if(indices, isGiven);
      llvm::count_if(indices, isGiven) == 1 && mask->dtype() == DType::Bool)
    return putWhere(x, mask - indices.begin(), *mask, values, accumulates);
  const Selection selection(in, x, indices);
  Shape flat = selection.entries.shape(), given = values.shape();
  flat[selection.axis] = selection.place.numel();
  while (given.size() > selection.shape.size() && given.front() == 1)
    given.erase(given.begin());
  values = reshape(expand(reshape(to(values, x.dtype()), given), selection.shape), flat);
  Tensor places =
      expand(dsl::appendAxes(selection.place, std::ssize(flat) - 1 - selection.axis), flat);
  Tensor result =
      (accumulates ? scatter_add : scatter)(selection.entries, selection.axis, places, values);
  const Lens reordered = permuting(selection.order);
  return reordered.put(x, reshape(result, reordered.get(x).shape()));
}

ScatterReduction reductionNamed(StringRef name) {
  using enum ScatterReduction;
  return llvm::StringSwitch<ScatterReduction>(name)
      .Cases({"prod", "multiply"}, Prod)
      .Case("mean", Mean)
      .Case("amax", Amax)
      .Case("amin", Amin)
      .Default(Sum);
}

Tensor scatterInto(In in, Tensor places, const Operand &source, StringRef reduction) {
  if (reduction.empty())
    return scatter(in.ranked(), in.integer("dim"), places, source);
  return scatter_reduce(in.ranked(), in.integer("dim"), places, source, reductionNamed(reduction),
                        in.flag("include_self", true));
}

Tensor scatterElements(In in, StringRef reduction) {
  const Operand source = in.has("value") ? in.operand("value") : Operand(in.ranked("src"));
  return scatterInto(in, in.ranked("index"), source, in.text("reduce", reduction));
}

/// As `scatterElements`, with one index for each whole entry along `dim`.
Tensor scatterEntries(In in, const Operand &source, StringRef reduction) {
  Shape shape = in.ranked().shape();
  const int64_t axis = in.call.axis(in.integer("dim"), in.tensor()), size = shape[axis];
  Tensor list = in.ranked("index");
  shape[axis] = list.numel();
  list = dsl::appendAxes(where(list < 0, list + size, list), std::ssize(shape) - 1 - axis);
  return scatterInto(in, expand(list, shape), source, reduction);
}

Tensor lookUp(In in, Tensor table, Tensor indices) {
  require(!in.flag("scale_grad_by_freq"), "tinyc lacks 'scale_grad_by_freq'");
  in.ignore({"sparse"});
  const int64_t padding = in.integer("padding_idx", -1);
  return embedding(
      "", indices,
      {table.size(0), table.size(1), table, padding < 0 ? std::nullopt : std::optional(padding)});
}

Tensor bags(In in) {
  enum Mode : uint8_t { Sum, Mean, Max };
  Tensor indices = in.tensor(1), offsets = in.tensor(2), vectors = lookUp(in, in.tensor(), indices);
  const int64_t count = offsets.numel() - in.flag("include_last_offset"),
                mode = in.integer("mode", Sum);
  if (in.has("per_sample_weights"))
    vectors *= unsqueeze(in.tensor("per_sample_weights"), 1);
  // An extra bag takes the padding, and whatever follows the last offset.
  Tensor bag = sum(offsets <= unsqueeze(arange(indices.numel()), 1), 1) - 1;
  bag = unsqueeze(where(indices == in.integer("padding_idx", -1), count, bag), 1);
  Tensor all = scatter_reduce(constant({0}, {count + 1, vectors.size(1)}), 0,
                              expand(bag, vectors.shape()), vectors,
                              mode == Sum    ? ScatterReduction::Sum
                              : mode == Mean ? ScatterReduction::Mean
                                             : ScatterReduction::Amax,
                              /*include_self=*/false);
  return slice(all, {.end = count});
}

Tensor scatterByMask(In in) {
  Tensor mask = reshape(expand(in.tensor(1), in.shape()), {-1}),
         source = reshape(in.tensor(2), {-1});
  Tensor chosen = index_select(source, 0, where(mask, cumsum(mask) - 1, 0));
  return where(in.tensor(1), reshape(chosen, in.shape()), in.tensor());
}

/// How many of the sorted `bounds` lie before each of `values`.
Tensor search(In in, Tensor bounds, Tensor values) {
  in.ignore({"out_int32"});
  bounds = bounds.dim() > 1 ? unsqueeze(bounds, -2) : bounds;
  values = unsqueeze(values, -1);
  const bool isRight = in.text("side", in.flag("right") ? "right" : "left") == "right";
  return sum(!(isRight ? bounds > values : bounds >= values), -1);
}

} // namespace

void addIndexingOps(OpTable &table) {
  table.add("index _unsafe_index", index);
  table.add("index_put _unsafe_index_put", [](In in) {
    return putAt(in, in.tensor(), in.tensors(1), in.tensor(2), in.flag("accumulate"));
  });
  table.add("index_select",
            [](In in) { return index_select(in.ranked(), in.integer("dim"), in.tensor("index")); });
  table.add("gather", [](In in) {
    return in.ignore({"sparse_grad"}), gather(in.ranked(), in.integer("dim"), in.ranked("index"));
  });
  table.add("scatter scatter_reduce", [](In in) { return scatterElements(in, ""); });
  table.add("scatter_add", [](In in) { return scatterElements(in, "sum"); });
  table.add("index_add", [](In in) {
    return scatterEntries(in, in.ranked("source") * in.operand("alpha", 1), "sum");
  });
  table.add("index_copy", [](In in) { return scatterEntries(in, in.ranked("source"), ""); });
  table.add("index_fill", [](In in) { return scatterEntries(in, in.operand("value"), ""); });
  table.add("index_reduce",
            [](In in) { return scatterEntries(in, in.ranked("source"), in.text("reduce")); });
  table.add("masked_scatter", scatterByMask);
  table.add("one_hot", [](In in) { return one_hot(in.tensor(), in.integer("num_classes")); });
  table.add("searchsorted", [](In in) { return search(in, in.tensor(), in.tensor(1)); });
  table.add("bucketize", [](In in) { return search(in, in.tensor(1), in.tensor()); });
  table.add("embedding", [](In in) { return lookUp(in, in.tensor(), in.tensor(1)); });
  table.add("embedding_bag _embedding_bag _embedding_bag_forward_only", bags);
  table.add("embedding_dense_backward", [](In in) {
    in.ignore({"num_weights"});
    return pullBack(in, in.tensor(), {constant({0}, in.shape())},
                    [&](ArrayRef<Tensor> x) { return lookUp(in, x[0], in.tensor(1)); });
  });
}

} // namespace tinyc::pt2
