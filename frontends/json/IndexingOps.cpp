// The op table's ops that take or give positions.

#include "frontends/json/OpTable.h"

namespace tinyc::json {
namespace {

void addGathers(OpTable &table) {
  auto along = required<int64_t>("dim");
  table.add<2>(
      "index_select",
      [](Operand x, Operand index, int64_t dim) { return index_select(x, dim, index); }, along);
  table.add<2>(
      "gather", [](Operand x, Operand index, int64_t dim) { return gather(x, dim, index); }, along);
  table.add("one_hot", one_hot, required<int64_t>("num_classes"));
}

void addScatters(OpTable &table) {
  auto along = required<int64_t>("dim");
  for (auto [name, send] : {std::pair("scatter", &scatter), std::pair("scatter_add", &scatter_add)})
    table.add<3>(
        name,
        [send](Operand x, Operand index, Operand src, int64_t dim) {
          return send(x, dim, index, src);
        },
        along);
  table.add<3>(
      "scatter_reduce",
      [](Operand x, Operand index, Operand src, int64_t dim, ScatterReduction reduce,
         bool includesSelf) { return scatter_reduce(x, dim, index, src, reduce, includesSelf); },
      along, required<ScatterReduction>("reduce"), defaulted("include_self", true));
  table.add<3>(
      "index_add",
      [](Operand x, Operand index, Operand source, int64_t dim, Number alpha) {
        return index_add(x, dim, index, source, alpha);
      },
      along, defaulted<Number>("alpha", 1));
  table.addGeneral(
      "index_put", 3, Op::unbounded,
      [](const Application &to, bool accumulates) {
        std::vector<Tensor> indices = to.tensors(1);
        indices.pop_back();
        return index_put(to.operands.front(), indices, to.operands.back(), accumulates);
      },
      defaulted("accumulate", false));
}

void addOrder(OpTable &table) {
  const std::vector<std::string> pair = {"values", "indices"};
  auto along = defaulted<int64_t>("dim", -1);
  auto keepdim = defaulted("keepdim", false), descending = defaulted("descending", false);
  table.add("max", max, required<int64_t>("dim"), keepdim).giving(pair);
  table.add("min", min, required<int64_t>("dim"), keepdim).giving(pair);
  table.add("sort", sort, along, descending).giving(pair);
  table.add("argsort", argsort, along, descending);
  table.add("topk", topk, required<int64_t>("k"), along, defaulted("largest", true)).giving(pair);
}

} // namespace

void addIndexingOps(OpTable &table) {
  addGathers(table);
  addScatters(table);
  addOrder(table);
}

} // namespace tinyc::json
