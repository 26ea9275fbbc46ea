// Matrix products, convolutions, attention and the recurrent layers.

#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

/// beta · self + alpha · product. With a beta of 0, not even a NaN of the operand comes through.
Tensor addTo(In in, Tensor product) {
  product *= in.operand("alpha", 1);
  in.ignore({0});
  return in.real("beta", 1) == 0 ? product : product + in.tensor() * in.operand("beta", 1);
}

Tensor applyLinear(In in) {
  Tensor weight = in.tensor("weight"), bias = in.optional("bias");
  Tensor product = weight.dim() == 1 ? matmul(in.tensor(), weight)
                                     : linear("", in.tensor(), {weight.size(0), weight, false});
  return bias.defined() ? product + bias : product;
}

Tensor convolve(In in, Tensor x, Tensor weight, Tensor bias, bool isTransposed) {
  const int64_t rank = weight.dim() - 2, groups = in.integer("groups", 1);
  require(rank >= 1 && rank <= 3 && groups >= 1 && groups <= x.numel(),
          "a convolution needs 1 to 3 spatial axes, and groups that fit");
  if (x.dim() == rank + 1)
    return squeeze(convolve(in, unsqueeze(x, 0), weight, bias, isTransposed), 0);
  const Shape sizes = weight.shape(), kernel(sizes.begin() + 2, sizes.end());
  const Shape stride = in.integers("stride", {1}), dilation = in.integers("dilation", {1}),
              extra = in.integers("output_padding", {0});
  const std::string named = in.text("padding");
  const Shape padding = named.empty() ? in.integers("padding", {0}) : Shape{0};
  if (isTransposed)
    return std::array{conv_transpose1d, conv_transpose2d, conv_transpose3d}[rank - 1](
        "", x,
        {sizes[1] * groups, kernel, stride, padding, extra, dilation, groups, weight, given(bias)});
  return std::array{conv1d, conv2d, conv3d}[rank - 1](
      "", x,
      {sizes[0], kernel, stride, named == "same" ? Padding::same() : Padding(Ints(padding)),
       dilation, groups, weight, given(bias)});
}

Tensor convolveOperands(In in, bool isTransposed) {
  return convolve(in, in.tensor(), in.tensor("weight"), in.optional("bias"), isTransposed);
}

Several<Tensor> convolutionGradients(In in) {
  in.ignore({"bias_sizes", "output_mask"});
  Tensor g = in.tensor();
  return pullBack(
      in, g, {in.tensor("input"), in.tensor("weight"), constant({0}, {g.size(1)})},
      [&](ArrayRef<Tensor> x) { return convolve(in, x[0], x[1], x[2], in.flag("transposed")); });
}

Tensor attend(In in) {
  return attention(in.tensor(0), in.tensor(1), in.tensor(2),
                   {.mask = in.optional("attn_mask"),
                    .dropout_p = in.real("dropout_p", 0),
                    .is_causal = in.flag("is_causal"),
                    .scale = in.has("scale") ? std::optional(in.real("scale")) : std::nullopt,
                    .enable_gqa = in.flag("enable_gqa")});
}

/// Completes `options` from the first states, whose shapes give the sizes.
Recurrent recur(decltype(&lstm) layer, Tensor x, ArrayRef<Tensor> first, RecurrentOptions options) {
  require(first.size() == (layer == lstm ? 2 : 1), "this form of the op has other states");
  options.h_0 = first.front();
  options.hidden_size = first.back().size(-1);
  if (layer == lstm) {
    options.c_0 = first.back();
    options.proj_size = options.h_0.size(-1) == options.hidden_size ? 0 : options.h_0.size(-1);
  }
  return layer("", x, options);
}

void addRecurrent(OpTable &table, StringRef name, decltype(&lstm) layer,
                  Nonlinearity nonlinearity = Nonlinearity::Tanh) {
  table.add(name, [=](In in) -> Several<Tensor> {
    const double dropout = in.real("dropout");
    auto [output, hidden, cell] = recur(layer, in.tensor(), in.tensors("hx"),
                                        {.num_layers = in.integer("num_layers"),
                                         .bias = in.flag("has_biases"),
                                         .batch_first = in.flag("batch_first"),
                                         .dropout = in.flag("train") ? dropout : 0,
                                         .bidirectional = in.flag("bidirectional"),
                                         .nonlinearity = nonlinearity,
                                         .weights = in.tensors("params")});
    return {output, hidden, cell};
  });
  table.add(compose(name, "_cell"), [=](In in) -> Several<Tensor> {
    std::vector<Tensor> first = in.tensors("hx"), weights = {in.tensor("w_ih"), in.tensor("w_hh")};
    for (Tensor &state : first)
      state = unsqueeze(state, 0);
    if (in.has("b_ih"))
      llvm::append_values(weights, in.tensor("b_ih"), in.tensor("b_hh"));
    auto [output, hidden, cell] =
        recur(layer, unsqueeze(in.tensor(), 0), first,
              {.bias = in.has("b_ih"), .nonlinearity = nonlinearity, .weights = weights});
    return {squeeze(hidden, 0), cell.defined() ? squeeze(cell, 0) : cell};
  });
}

/// The distance from each row of `a` to each of `b`.
Tensor distances(Tensor a, Tensor b, double order) {
  return vectorNorm(unsqueeze(a, -2) - unsqueeze(b, -3), order, {-1});
}

Tensor distancesWithin(In in) {
  constexpr int64_t mostRows = 4096;
  const int64_t rows = in.tensor().size(0);
  require(rows <= mostRows, "this is over the limit of ", mostRows, " rows");
  std::array<Shape, 2> pairs;
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = i + 1; j < rows; ++j) {
      pairs[0].push_back(i);
      pairs[1].push_back(j);
    }
  auto pick = [&](const Shape &list) {
    return index_select(in.tensor(), 0, constant(list, {std::ssize(list)}, DType::I64));
  };
  return vectorNorm(pick(pairs[0]) - pick(pairs[1]), in.real("p", 2), {1});
}

/// Consecutive groups of rows, each times a matrix of its own, as in a mixture of experts. The
/// sizes of the groups are data, so every matrix meets every row.
Tensor multiplyGroups(In in) {
  Tensor rows = in.tensor(0), matrices = in.tensor(1), ends = in.tensor("offs");
  require(rows.dim() == 2 && matrices.dim() == 3, "tinyc has this op only for groups of rows");
  in.ignore({"out_dtype"});
  Tensor group = sum(unsqueeze(arange(rows.size(0)), 1) >= ends, 1, /*keepdim=*/true);
  Tensor isOwn = group == reshape(arange(matrices.size(0)), {-1, 1, 1});
  return sum(where(isOwn, matmul(rows, matrices), 0), 0);
}

} // namespace

void addProducts(OpTable &table) {
  table.addBinary("matmul mm bmm mv dot vdot linalg_matmul", matmul);
  table.addBinary("outer ger", [](Operand a, Operand b) { return unsqueeze(a, 1) * b; });
  table.add("addmm addmv baddbmm",
            [](In in) { return addTo(in, matmul(in.tensor(1), in.tensor(2))); });
  table.add("addbmm",
            [](In in) { return addTo(in, einsum("bij,bjk->ik", {in.tensor(1), in.tensor(2)})); });
  table.add("_grouped_mm transformers.grouped_mm_fallback", multiplyGroups);
  table.add("linear", applyLinear);
  table.add("bilinear", [](In in) {
    Tensor product =
        einsum("...i,oij,...j->...o", {in.tensor(0), in.tensor("weight"), in.tensor(1)});
    return in.has("bias") ? product + in.tensor("bias") : product;
  });
  table.add("einsum", [](In in) {
    return in.ignore({"path"}), einsum(in.text("equation"), in.tensors("tensors"));
  });
  table.add("cdist _cdist_forward", [](In in) {
    return in.ignore({"compute_mode"}), distances(in.tensor(0), in.tensor(1), in.real("p", 2));
  });
  table.add("pdist _pdist_forward", distancesWithin);

  table.add("conv1d conv2d conv3d convolution",
            [](In in) { return convolveOperands(in, in.flag("transposed")); });
  table.add("conv_transpose1d conv_transpose2d conv_transpose3d",
            [](In in) { return convolveOperands(in, true); });
  table.add("convolution_backward", convolutionGradients);
  table.add("scaled_dot_product_attention", attend);
  addRecurrent(table, "lstm", lstm);
  addRecurrent(table, "gru", gru);
  addRecurrent(table, "rnn_tanh", rnn);
  addRecurrent(table, "rnn_relu", rnn, Nonlinearity::Relu);
}

} // namespace tinyc::pt2
