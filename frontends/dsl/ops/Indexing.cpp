// Ops that take positions from a tensor.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

Tensor dsl::gatherAlong(const Call &call, Tensor x, int64_t axis, Tensor index, int64_t length) {
  Shape shape = x.shape();
  shape[axis] = length;
  call.requireValid(shape);
  return call.wrap(call->gather(call.value(x), call.stretch(index, shape, DType::I64), axis));
}

Tensor dsl::indicate(const Call &call, Tensor index, int64_t size, int64_t axis) {
  Tensor places = appendAxes(positions(call, size), index.dim() - axis);
  return unsqueeze(to(index, places.dtype()), axis) == places;
}

Tensor index_select(Operand x, int64_t dim, Operand index) {
  Call call("index_select", x);
  Tensor input = call.tensor(x), list = call.indices(index, "the index");
  call.require(list.dim() <= 1, "the index must be a list, but has shape ", list);
  int64_t axis = call.axis(dim, input);
  list = appendAxes(call.checked(list, input.size(axis), "an index"), input.dim() - 1 - axis);
  return call.result(gatherAlong(call, input, axis, list, list.numel()));
}

Tensor gather(Operand x, int64_t dim, Operand index) {
  Call call("gather", x);
  Tensor input = call.tensor(x), places = call.indices(index, "the index"), used = input;
  int64_t axis = call.axis(dim, input);
  call.require(places.dim() == input.dim(), "the index ", places, " needs as many axes as ", input);
  for (int64_t other : tiny::otherAxes(input.dim(), axis)) {
    call.require(places.size(other) <= input.size(other), "the index ", places,
                 " can be larger than ", input, " only along axis ", axis);
    used = slice(used, {.dim = other, .end = places.size(other)});
  }
  places = call.checked(places, input.size(axis), "an index");
  return call.result(gatherAlong(call, used, axis, places, places.size(axis)));
}

Tensor one_hot(Operand index, int64_t num_classes) {
  Call call("one_hot", index);
  call.requireWithin("num_classes", num_classes, 1);
  Tensor classes = call.checked(call.indices(index, "the operand"), num_classes, "a class");
  return call.result(to(indicate(call, classes, num_classes, classes.dim()), DType::F32));
}

Tensor embedding(const Name &name, Operand index, const EmbeddingOptions &options) {
  Layer layer("embedding", name, index);
  layer.requireWithin("num_embeddings", options.num_embeddings, 1);
  layer.requireWithin("embedding_dim", options.embedding_dim, 1);
  Tensor tokens = layer.indices(index, "the operand");
  Tensor table =
      layer.weight(options.weight, {options.num_embeddings, options.embedding_dim}, Normal{});
  Shape shape = tokens.shape();
  shape.push_back(options.embedding_dim);
  Tensor vectors = reshape(index_select(table, 0, reshape(tokens, {-1})), shape);
  if (!options.padding_idx)
    return layer.result(vectors);
  const int64_t size = options.num_embeddings, given = *options.padding_idx;
  layer.requireWithin("padding_idx", given, -size, size - 1);
  const int64_t padding = given < 0 ? given + size : given;
  layer.zeroEntry(options.weight, padding);
  return layer.result(where(unsqueeze(tokens == padding, -1), detach(vectors), vectors));
}

} // namespace tinyc
