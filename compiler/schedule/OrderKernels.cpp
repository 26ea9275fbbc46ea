// Kernels keep their order, except that one which frees memory runs as soon as it can: a weight is
// updated right after its gradient is known. A kernel that writes state waits for the loss, the
// faults and the readers of the old value, unless those need its results.
//
// On several ranks, all-reduces and what leads to them come first, so that no update stops the
// backward pass to wait for its gradient. The updates follow in the order that those arrive.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"
#include "compiler/nest/Hazards.h"

#include <set>

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

bool isKernel(Operation &op) {
  return isa<NestOp, LaunchOp, tiny::RepeatOp, tiny::AllReduceOp>(op);
}

constexpr int64_t negligibleBytes = 16 << 10;

/// Whether `kernel` takes much less memory than it frees.
bool isEager(Operation *kernel) {
  int64_t taken = 0, freed = 0;
  for (Value result : kernel->getResults())
    taken += isPinned(result) ? 0 : bytesOf(result.getType());
  for (Value tensor : operandsOf(kernel))
    if (isKernel(*tensor.getDefiningOp()) && !isReadAfter(tensor, kernel))
      freed += bytesOf(tensor.getType());
  return taken <= negligibleBytes || 2 * taken <= freed;
}

struct Node {
  Operation *kernel = nullptr;
  bool isEager = false, isAllReduce = false, leadsToAllReduce = false;
  /// How many all-reduces there are up to the last that it depends on.
  int64_t arrival = 0;
  /// Counts of unfinished kernels that it must, and would like to, wait for.
  int64_t operands = 0, hazards = 0;
  SmallVector<size_t> readers, waiters;
};

void order(tiny::FunctionOp function, const Hazards &hazards) {
  std::vector<Node> nodes;
  DenseMap<Operation *, size_t> indices;
  for (Operation &op : llvm::make_filter_range(*function.getBody(), isKernel)) {
    const size_t index = indices[&op] = nodes.size();
    nodes.emplace_back().kernel = &op;
    nodes[index].isEager = isEager(&op);
    nodes[index].isAllReduce = isa<tiny::AllReduceOp>(op);
    for (Value tensor : operandsOf(&op))
      if (auto producer = indices.find(tensor.getDefiningOp()); producer != indices.end()) {
        nodes[producer->second].readers.push_back(index);
        ++nodes[index].operands;
      }
  }
  for (Node &node : llvm::reverse(nodes))
    node.leadsToAllReduce = node.isAllReduce || llvm::any_of(node.readers, [&](size_t reader) {
                              return nodes[reader].leadsToAllReduce;
                            });
  for (auto write : function.getOps<tiny::WriteOp>()) {
    const size_t writer = indices[write.getValue().getDefiningOp()];
    // Copying a little state later is better than holding up the kernels that follow from it.
    if (!nodes[writer].readers.empty() && bytesOf(write.getValue().getType()) <= negligibleBytes)
      continue;
    for (Operation *kernel : hazards.before(write))
      if (indices[kernel] != writer) {
        nodes[indices[kernel]].waiters.push_back(writer);
        ++nodes[writer].hazards;
      }
  }

  auto priority = [&](size_t i) {
    const Node &node = nodes[i];
    const int64_t stage = node.isAllReduce ? -2 : node.leadsToAllReduce ? -1 : node.arrival;
    // No copy can stand in for a nest in place, and none is needed, since nothing reads its result.
    auto nest = dyn_cast<NestOp>(node.kernel);
    const int patience = node.hazards == 0 ? 0 : nest && nest.getInPlace() ? 2 : 1;
    return std::tuple(patience, stage, !node.isEager, i);
  };
  std::set<std::tuple<int, int64_t, bool, size_t>> ready;
  for (auto [index, node] : llvm::enumerate(nodes))
    if (node.operands == 0)
      ready.insert(priority(index));
  for (int64_t allReduces = 0; !ready.empty();) {
    const Node &node = nodes[std::get<size_t>(ready.extract(ready.begin()).value())];
    const int64_t arrival = node.isAllReduce ? ++allReduces : node.arrival;
    node.kernel->moveBefore(function.getBody(), function.getBody()->end());
    for (size_t waiter : node.waiters) {
      const bool wasReady = ready.erase(priority(waiter));
      --nodes[waiter].hazards;
      if (wasReady)
        ready.insert(priority(waiter));
    }
    for (size_t reader : node.readers) {
      nodes[reader].arrival = std::max(nodes[reader].arrival, arrival);
      if (--nodes[reader].operands == 0)
        ready.insert(priority(reader));
    }
  }
}

} // namespace

LogicalResult orderKernels(tiny::FunctionOp function, const Settings &) {
  const Hazards hazards(function);
  order(function, hazards);
  auto builder = OpBuilder::atBlockEnd(function.getBody());
  for (tiny::WriteOp write : opsOf<tiny::WriteOp>(function)) {
    Value value = write.getValue();
    if (!llvm::all_of(hazards.before(write), [&](Operation *kernel) {
          return kernel->isBeforeInBlock(value.getDefiningOp());
        }))
      write.getValueMutable().set(copyTensor(builder, value));
  }
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*function.getBody())))
    if (isa<tiny::WriteOp, tiny::ResultOp>(op))
      op->moveBefore(function.getBody(), function.getBody()->end());
  return success();
}

} // namespace tinyc::compiler
