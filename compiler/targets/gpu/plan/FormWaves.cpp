// Kernels that need much memory keep their order, and share a wave only with their neighbours. The
// others move to where their like are: what follows from the state alone goes first, and what can
// wait, such as a gradient's norm or a bias's update, goes as late as its readers let it. A wave's
// map-reduces become one launch, so those of many tensors take a few.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Hazards.h"
#include "compiler/targets/gpu/Passes.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {
namespace {

/// What may be kept longer than needed, and what the kernels of a wave may take together.
constexpr int64_t negligibleBytes = 1 << 20, mostBytesPerWave = 64 << 20;

bool isKernel(Operation *op) { return isa<NestOp, LaunchOp>(op); }

bool isMapReduce(Operation *op) {
  auto nest = dyn_cast<NestOp>(op);
  return nest && !isContraction(nest) && !isScatter(nest);
}

int64_t bytesTakenBy(Operation *kernel) {
  int64_t bytes = 0;
  for (Value result : kernel->getResults())
    if (llvm::none_of(result.getUsers(), llvm::IsaPred<tiny::WriteOp>))
      bytes += bytesOf(result.getType());
  return bytes;
}

/// Whether it reads only what is there from the start, and makes no more than that of the state.
bool isPreparation(Operation *kernel) {
  int64_t stateBytes = 0;
  for (Value tensor : operandsOf(kernel)) {
    if (!isa<tiny::ReadOp, tiny::ControlOp, tiny::ConstantOp>(tensor.getDefiningOp()))
      return false;
    stateBytes += tensor.getDefiningOp<tiny::ReadOp>() ? bytesOf(tensor.getType()) : 0;
  }
  return isMapReduce(kernel) && !writesState(kernel) &&
         bytesTakenBy(kernel) <= std::max(stateBytes, negligibleBytes);
}

/// The kernels between two loops or exchanges.
class Stretch {
public:
  Stretch(ArrayRef<Operation *> kernels, const Hazards &hazards) : kernels(kernels) {
    for (Operation *kernel : kernels)
      placeEarly(kernel, hazards);
    for (Operation *kernel : llvm::reverse(kernels))
      if (isMapReduce(kernel) && !isPreparation(kernel))
        waves[kernel] = std::max(waves[kernel], deadlineOf(kernel));
  }

  void reorder() {
    Block *block = kernels.front()->getBlock();
    const Block::iterator end = std::next(kernels.back()->getIterator());
    llvm::stable_sort(kernels, [&](Operation *a, Operation *b) { return waves[a] < waves[b]; });
    for (auto [index, kernel] : llvm::enumerate(kernels)) {
      kernel->moveBefore(block, end);
      if (index > 0 && waves[kernels[index - 1]] == waves[kernel])
        kernel->setAttr(besideName, UnitAttr::get(kernel->getContext()));
    }
  }

private:
  void placeEarly(Operation *kernel, const Hazards &hazards) {
    SmallVector<Operation *> awaited = producersOf(kernel);
    for (Operation *user : kernel->getUsers())
      if (auto write = dyn_cast<tiny::WriteOp>(user))
        llvm::append_range(awaited, hazards.before(write));
    int64_t wave = 0;
    for (Operation *other : awaited)
      if (auto known = waves.find(other); known != waves.end()) {
        wave = std::max(wave, known->second + 1);
        waiters[other].push_back(kernel);
      }
    const int64_t bytes = bytesTakenBy(kernel);
    if (bytes > negligibleBytes && !isPreparation(kernel)) {
      wave = std::max(wave, front + (frontBytes > 0 && frontBytes + bytes > mostBytesPerWave));
      frontBytes = bytes + (wave == front ? frontBytes : 0);
      front = wave;
    }
    waves[kernel] = wave;
    lastWave = std::max(lastWave, wave);
  }

  /// The last wave in which a kernel holds up no other, and keeps no large tensor in memory.
  int64_t deadlineOf(Operation *kernel) {
    int64_t deadline = lastWave;
    for (Operation *waiter : waiters.lookup(kernel))
      deadline = std::min(deadline, waves[waiter] - 1);
    for (Value tensor : operandsOf(kernel)) {
      if (!isKernel(tensor.getDefiningOp()) || bytesOf(tensor.getType()) <= negligibleBytes)
        continue;
      int64_t dies = 0;
      for (Operation *user : tensor.getUsers())
        if (Operation *reader = kernelOf(user); !reader->isBeforeInBlock(kernels.front()))
          dies = std::max(dies, waves.lookup_or(reader, lastWave));
      deadline = std::min(deadline, dies);
    }
    return deadline;
  }

  SmallVector<Operation *> kernels;
  DenseMap<Operation *, int64_t> waves;
  DenseMap<Operation *, SmallVector<Operation *>> waiters;
  /// The latest wave that takes much memory, and how much.
  int64_t front = 0, frontBytes = 0, lastWave = 0;
};

} // namespace

LogicalResult formWaves(tiny::FunctionOp function, const Settings &) {
  const Hazards hazards(function);
  SmallVector<SmallVector<Operation *>> stretches(1);
  for (Operation &op : *function.getBody()) {
    if (isKernel(&op))
      stretches.back().push_back(&op);
    else if (!stretches.back().empty())
      stretches.emplace_back();
  }
  for (const auto &kernels : stretches)
    if (!kernels.empty())
      Stretch(kernels, hazards).reorder();
  return success();
}

} // namespace tinyc::compiler::gpu
