// Copies, joins and padding.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

Tensor join(In in) {
  std::vector<Tensor> parts = in.tensors(0);
  std::erase_if(parts, [](Tensor part) { return !part.defined(); });
  return cat(parts, in.integer("dim", 0));
}

/// Whole copies of the operand along each axis, as many as the result has room for.
Tensor tile(In in) {
  Shape own = in.tensor().shape(), narrow, wide;
  require(own.size() <= in.shape().size(), "the result has too few axes");
  own.insert(own.begin(), in.shape().size() - own.size(), 1);
  for (auto [size, whole] : llvm::zip(own, in.shape())) {
    llvm::append_values(narrow, 1, size);
    llvm::append_values(wide, whole / size, size);
  }
  in.ignoreAll();
  return reshape(expand(reshape(in.tensor(), narrow), wide), in.shape());
}

Tensor repeatEach(In in) {
  Tensor x = in.has("dim") ? in.tensor() : reshape(in.tensor(), {-1});
  const int64_t axis = in.call.axis(in.integer("dim", 0), x);
  require(x.dim() > 0, "a scalar has no axes");
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, in.integer("repeats"));
  in.ignore({"output_size"});
  return flatten(expand(unsqueeze(x, axis + 1), shape), axis, axis + 1);
}

Tensor difference(In in) {
  const int64_t dim = in.integer("dim", -1);
  std::vector<Tensor> parts = {in.optional("prepend"), in.tensor(), in.optional("append")};
  std::erase_if(parts, [](Tensor part) { return !part.defined(); });
  Tensor x = cat(parts, dim);
  for (int64_t order = in.integer("n", 1); order > 0; --order) {
    Tensor later = slice(x, {.dim = dim, .start = 1}), earlier = slice(x, {.dim = dim, .end = -1});
    x = x.dtype() == DType::Bool ? later != earlier : later - earlier;
  }
  return x;
}

/// Splits the operand's last three axes as `split` says, and reorders the parts.
Tensor shuffle(In in, const Shape &split, const Shape &order) {
  Shape shape = {-1};
  llvm::append_range(shape, split);
  in.ignoreAll();
  return reshape(permute(reshape(in.tensor(), shape), order), in.shape());
}

Tensor padded(In in, PadMode mode) {
  return pad(in.tensor(), in.integers(1), {mode, in.real("value", 0)});
}

} // namespace

void addMoves(OpTable &table) {
  table.add("clone _to_copy", [](In in) { return in.tensor(); });
  table.add("copy", [](In in) { return in.ignore({0}), expand(in.tensor(1), in.shape()); });
  table.add("cat concat concatenate", join);
  table.add("stack", [](In in) { return stack(in.tensors(0), in.integer("dim", 0)); });
  table.add("broadcast_tensors", [](In in) {
    std::vector<Tensor> all = in.tensors(0);
    for (Tensor &x : all)
      x = expand(x, in.shape());
    return all;
  });
  table.add("meshgrid", [](In in) {
    std::vector<Tensor> all = in.tensors(0);
    const size_t swapped = in.text("indexing") == "xy" && all.size() > 1 ? 2 : 0;
    for (auto [number, x] : llvm::enumerate(all))
      x = expand(dsl::appendAxes(x, all.size() - 1 - (number < swapped ? 1 - number : number)),
                 in.shape());
    return all;
  });
  table.add("repeat tile", tile);
  table.add("repeat_interleave", repeatEach);
  table.add("flip", [](In in) { return flip(in.tensor(), in.integers("dims")); });
  table.add("roll",
            [](In in) { return roll(in.tensor(), in.integers("shifts"), in.integers("dims")); });
  table.add("tril", [](In in) { return tril(in.tensor(), in.integer("diagonal", 0)); });
  table.add("triu", [](In in) { return triu(in.tensor(), in.integer("diagonal", 0)); });
  table.add("diff", difference);
  table.add("pixel_shuffle", [](In in) {
    return shuffle(in, {in.integer(1), in.integer(1), in.tensor().size(-2), in.tensor().size(-1)},
                   {0, 3, 1, 4, 2});
  });
  table.add("pixel_unshuffle", [](In in) {
    const int64_t factor = std::max<int64_t>(in.integer(1), 1);
    return shuffle(in,
                   {in.tensor().size(-2) / factor, factor, in.tensor().size(-1) / factor, factor},
                   {0, 2, 4, 1, 3});
  });

  table.add("constant_pad_nd", [](In in) { return padded(in, PadMode::Constant); });
  table.add("reflection_pad1d reflection_pad2d reflection_pad3d",
            [](In in) { return padded(in, PadMode::Reflect); });
  table.add("replication_pad1d replication_pad2d replication_pad3d",
            [](In in) { return padded(in, PadMode::Replicate); });
  table.add("pad", [](In in) {
    return padded(in, llvm::StringSwitch<PadMode>(in.text("mode"))
                          .Case("reflect", PadMode::Reflect)
                          .Case("replicate", PadMode::Replicate)
                          .Case("circular", PadMode::Circular)
                          .Default(PadMode::Constant));
  });
}

} // namespace tinyc::pt2
