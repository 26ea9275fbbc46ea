#include "compiler/memory/Places.h"
#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/report/Facts.h"
#include "compiler/targets/gpu/Schedule.h"
#include "compiler/tune/Rules.h"
#include "compiler/tune/TuningFile.h"

using namespace mlir::kernel;
using llvm::json::Array;
using llvm::json::Object;

namespace tinyc::compiler::report {
namespace {

template <typename Printable>
std::string print(Printable printable) {
  std::string printed;
  llvm::raw_string_ostream(printed) << printable;
  return printed;
}

/// A GPU's schedule is among the attributes that the dialect does not declare.
std::string scheduleOf(NestOp nest) {
  if (ScheduleAttr schedule = nest.getScheduleAttr())
    return tune::textOf(schedule);
  return llvm::json::fixUTF8(print(nest->getDiscardableAttrDictionary()));
}

llvm::json::Value describeResult(Value result) {
  return textOf(result.getType()) + " in " + stringifySpace(placeOf(result).getSpace()).str();
}

Object describeNest(NestOp nest) {
  const bool isTunable =
      nest.getScheduleAttr() ? tune::isTunable(nest) : nest->hasAttr(gpu::Tiling::name);
  return Object{{"kind", isAttention(nest)     ? "attention"
                         : isContraction(nest) ? "contraction"
                         : isScatter(nest)     ? "scatter"
                         : isElementwise(nest) ? "elementwise"
                                               : "reduction"},
                {"parallel", Array(nest.getParallel())},
                {"reducing", Array(nest.getReducing())},
                {"schedule", scheduleOf(nest)},
                {"key", isTunable ? tune::keyOf(nest) : ""},
                {"nodes", Array(llvm::map_range(nodesOf(nest), text))},
                {"results", Array(llvm::map_range(nest.getResults(), describeResult))}};
}

Object describeKernel(Operation *op) {
  Array nests;
  op->walk([&](NestOp nest) { nests.push_back(describeNest(nest)); });
  Object kernel{{"flops", flopsOf(op)}, {"bytes", trafficOf(op)}, {"nests", std::move(nests)}};
  if (auto launch = dyn_cast<LaunchOp>(op))
    kernel["launch"] = Object{{"tasks", launch.getTasks()},
                              {"rounds", launch.getRounds()},
                              {"scratch", extentOf(op, Space::Scratch)}};
  return kernel;
}

/// The runtime reads a function's results after its last kernel.
int64_t lastUseOf(Value tensor, const DenseMap<Operation *, int64_t> &numbers) {
  int64_t last = numbers.at(tensor.getDefiningOp());
  for (Operation *user : tensor.getUsers())
    last = std::max(last, numbers.lookup_or(kernelOf(user), numbers.size() - 1));
  return last;
}

} // namespace

std::string textOf(Type tensor) {
  auto type = cast<ShapedType>(tensor);
  Type element = type.getElementType();
  return llvm::formatv("{0:$[×]}{1}{2}", llvm::iterator_range(type.getShape()),
                       type.getRank() > 0 ? " " : "",
                       element.isInteger(1)   ? "bool"
                       : element.isInteger(8) ? "u8"
                                              : print(element));
}

Object describeFunction(tiny::FunctionOp function) {
  SmallVector<Operation *> ops;
  DenseMap<Operation *, int64_t> numbers;
  for (Operation &op : *function.getBody())
    if (isa<NestOp, LaunchOp>(op)) {
      numbers[&op] = std::ssize(ops);
      ops.push_back(&op);
    }

  tiny::ResultOp loss = lossOf(function);
  Array kernels, tensors;
  for (Operation *op : ops) {
    kernels.push_back(describeKernel(op));
    for (Value tensor : op->getResults())
      if (PlaceAttr place = placeOf(tensor); place.getSpace() == Space::Workspace)
        tensors.push_back(Object{{"offset", place.getOffset()},
                                 {"bytes", bytesOf(tensor.getType())},
                                 {"first", numbers.at(op)},
                                 {"last", lastUseOf(tensor, numbers)},
                                 {"type", textOf(tensor.getType())}});
  }
  return Object{{"kind", stringifyEnum(function.getKind())},
                {"batch", function.getBatch()},
                {"workspace", extentOf(function, Space::Workspace)},
                {"loss", loss ? numbers.lookup_or(loss.getValue().getDefiningOp(), -1) : -1},
                {"kernels", std::move(kernels)},
                {"tensors", std::move(tensors)}};
}

} // namespace tinyc::compiler::report
