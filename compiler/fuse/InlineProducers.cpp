// Going backwards, a nest is inlined if that computes nothing twice. This leaves only the tensors
// with several readers, each with its whole cost in view. Going forwards, those are inlined where
// computing them again costs less than the memory traffic. A cap on a body's size keeps the work
// linear in the graph.

#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"

using namespace mlir::kernel;
using mlir::tiny::sizeOf;

namespace tinyc::compiler {
namespace {

/// In ops. Each limit leaves room for what comes after it: nests that save memory, and views.
constexpr size_t largestBody = 320, largestBodyWithRepeats = 480, largestBodyOfViews = 4000;

size_t lengthOf(NestOp nest) { return nest.getBody()->getOperations().size(); }

/// The loops that compute the element `subscripts` of an elementwise nest's only result.
std::optional<SmallVector<AffineExpr>> loopsFor(NestOp nest, ArrayRef<AffineExpr> subscripts) {
  if (!isElementwise(nest) || !llvm::hasSingleElement(nest.getOps<StoreOp>()))
    return std::nullopt;
  return invert(nest, (*nest.getOps<StoreOp>().begin()).getMap(), tiny::shapeOf(nest.getResult(0)),
                subscripts);
}

/// Reshapes and transposes in turn can double a subscript's length each time.
bool isTangled(Operation *op) {
  constexpr int longestMap = 120;
  int length = 0;
  if (auto load = dyn_cast<LoadOp>(op))
    for (AffineExpr subscript : load.getMap().getResults())
      subscript.walk([&](AffineExpr) { ++length; });
  return length > longestMap;
}

bool canInline(NestOp nest) {
  Builder b(nest.getContext());
  return llvm::none_of(llvm::make_pointer_range(*nest.getBody()), isTangled) &&
         llvm::none_of(nest->getUsers(), isTangled) &&
         loopsFor(nest, b.getMultiDimIdentityMap(tiny::rankOf(nest.getResult(0))).getResults())
             .has_value();
}

/// One element of a tensor, or a constant, as it is.
bool isView(NestOp nest) { return lengthOf(nest) == 2; }

/// The same, with padding. A tensor that is narrowed is no view: it saves memory.
bool isPaddedView(NestOp nest) {
  auto onlyPicks = [](Operation &op) {
    return isa<LoadOp, StoreOp, WithinOp, IndexOp, arith::ConstantOp, arith::SelectOp,
               arith::AndIOp>(op) ||
           (isa<arith::TruncIOp>(op) && op.getOperand(0).getDefiningOp<IndexOp>());
  };
  return llvm::hasNItemsOrLess(nest.getOps<LoadOp>(), 1) &&
         llvm::all_of(*nest.getBody(), onlyPicks);
}

/// How the nests that read a tensor read it.
struct Readers {
  explicit Readers(Value tensor) {
    for (Operation *user : tensor.getUsers())
      if (auto load = dyn_cast<LoadOp>(user))
        loads[load.getParentOp()].push_back(load);
    for (auto &[nest, own] : loads) {
      const DenseSet<Operation *> reducing = reducingOpsOf(nest);
      for (LoadOp load : own) {
        const bool reduces = reducing.contains(load);
        points += productOf(nest.getParallel()) * (reduces ? productOf(nest.getReducing()) : 1.0);
        wantMemory |= (reduces && isContraction(nest)) || nest.getInPlace();
      }
    }
  }

  bool haveRoomFor(NestOp producer, size_t limit) const {
    return llvm::all_of(loads, [&](const auto &entry) {
      return lengthOf(entry.first) + entry.second.size() * (lengthOf(producer) - 2) <= limit;
    });
  }

  llvm::MapVector<NestOp, SmallVector<LoadOp>> loads;
  double points = 0;
  /// A register tile reads each operand many times, and a nest in place must not read its state.
  bool wantMemory = false;
};

void inlineInto(const Readers &readers, NestOp producer) {
  Value element = (*producer.getOps<StoreOp>().begin()).getValue();
  for (auto &[reader, loads] : readers.loads) {
    BodyBuilder b(reader);
    for (LoadOp load : loads) {
      b.setInsertionPoint(load);
      Transplant transplant(b, *loopsFor(producer, load.getMap().getResults()), load.getSymbols(),
                            load.getMask());
      replace(load, transplant.copy(element));
    }
    tidy(reader);
  }
  if (producer->use_empty())
    producer.erase();
}

bool isFreeToInline(NestOp producer, const Readers &readers) {
  // Padding makes a reader a little larger than what it reads.
  constexpr double slack = 1.6;
  if (isView(producer))
    return true;
  if (readers.wantMemory || isPinned(producer.getResult(0)))
    return false;
  if (isPaddedView(producer))
    return readers.haveRoomFor(producer, largestBodyOfViews);
  return readers.points <= slack * sizeOf(producer.getResult(0)) &&
         readers.haveRoomFor(producer, largestBody);
}

/// Whether `nest` will become the epilogue of an operand's producer, and replace its result.
bool replacesItsOperand(NestOp nest) {
  return llvm::any_of(operandsOf(nest), [&](Value tensor) {
    auto producer = tensor.getDefiningOp<NestOp>();
    return producer && !canInline(producer) && tensor.hasOneUse() &&
           sizeOf(tensor) == sizeOf(nest.getResult(0));
  });
}

bool isCheaperToRepeat(NestOp producer, const Readers &readers, const Machine &machine) {
  Value result = producer.getResult(0);
  if (readers.wantMemory || isPinned(result) || replacesItsOperand(producer) ||
      !readers.haveRoomFor(producer, largestBodyWithRepeats))
    return false;
  // The layers in between push a tensor out of the shared cache, although it would fit.
  const bool isEvicted = tiny::isForward(producer) && isKeptForBackward(result);
  auto traffic = [&](double bytes) {
    return bytes *
           machine.cyclesPerByte(isEvicted && bytes > machine.cacheBytes ? INFINITY : bytes);
  };
  const double compute = cyclesOf(producer, machine);
  // A store also reads the cache line that it overwrites.
  double stored = compute + traffic(bytesOf(result.getType())) * (2.0 + readers.loads.size());
  double repeated = compute * readers.points / sizeOf(result);
  llvm::MapVector<Value, double> operands;
  for (const Access &access : accessesOf(producer))
    if (access.isLoad())
      operands[access.tensor] += access.bytes();
  for (auto [tensor, bytes] : operands) {
    stored += traffic(bytes);
    for (NestOp reader : llvm::make_first_range(readers.loads))
      repeated += operandsOf(reader).contains(tensor) ? 0 : traffic(bytes);
  }
  return repeated < stored;
}

void inlineWhatIsFree(tiny::FunctionOp function) {
  for (const auto nests = opsOf<NestOp>(function); NestOp nest : llvm::reverse(nests)) {
    if (nest->use_empty()) {
      nest.erase();
    } else if (canInline(nest)) {
      if (const Readers readers(nest.getResult(0)); isFreeToInline(nest, readers))
        inlineInto(readers, nest);
    }
  }
}

} // namespace

LogicalResult inlineProducers(tiny::FunctionOp function, const Settings &settings) {
  // Views go first, so that a nest's size and readers are its true ones when it is judged.
  for (NestOp nest : opsOf<NestOp>(function))
    if (isView(nest) && canInline(nest))
      inlineInto(Readers(nest.getResult(0)), nest);
  inlineWhatIsFree(function);
  for (NestOp nest : opsOf<NestOp>(function))
    if (canInline(nest))
      if (const Readers readers(nest.getResult(0));
          isCheaperToRepeat(nest, readers, settings.machine))
        inlineInto(readers, nest);
  inlineWhatIsFree(function);
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
