// State, frozen weights and constants each lie end to end. The functions share one workspace, and
// within a launch the nests share each thread's scratch. Both are packed by lifetime, largest
// tensor first. A loop's body gets one buffer of its caller's for its own tensors.

#include "compiler/memory/Places.h"
#include "compiler/nest/Dataflow.h"
#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

int64_t footprintOf(Type tensor) { return llvm::alignTo(bytesOf(tensor), abi::alignment); }

/// One tensor, those on one side of a bucket, end to end, or the tensors of a loop's body.
struct Buffer {
  SmallVector<Value, 1> tensors;
  /// The positions in its block of the first op that writes it, and of the last that reads it.
  int64_t born = INT64_MAX, dies = 0;
  int64_t bytes = 0, offset = 0;
  tiny::RepeatOp loop{};
};

/// For the input of a loop's carry, the result that takes over its memory, if there is one.
Value successorOf(OpOperand &use) {
  auto repeat = dyn_cast<tiny::RepeatOp>(use.getOwner());
  if (!repeat)
    return {};
  ArrayAttr results = repeat.getResultVariables();
  const auto *own = llvm::find(results, repeat.getInputVariables()[use.getOperandNumber()]);
  return own == results.end() ? Value() : repeat.getResult(own - results.begin());
}

class Lifetimes {
public:
  Lifetimes(Block &block, function_ref<bool(Value)> needsPlace) : block(block) {
    // The kernels of a wave are at one position.
    for (int64_t position = 0; Operation &op : block)
      positions[&op] = position += !op.hasAttr(besideName);
    for (Operation &op : block) {
      if (auto wait = dyn_cast<WaitAllReduceOp>(op)) {
        // Both sides are in use from the start to the wait.
        Buffer &sent = add(wait.getStart().getInputs());
        sent.dies = std::max(sent.dies, positions[wait]);
        add(wait.getSums()).born = positions[wait.getStart()];
      } else if (isa<NestOp, LaunchOp, tiny::RepeatOp>(op)) {
        for (Value tensor : op.getResults())
          if (needsPlace(tensor) && !successors.contains(tensor) &&
              llvm::none_of(tensor.getUsers(), llvm::IsaPred<StartAllReduceOp>))
            add(tensor);
      }
      if (auto repeat = dyn_cast<tiny::RepeatOp>(op))
        buffers.push_back(
            {.tensors = {}, .born = positions[&op], .dies = positions[&op], .loop = repeat});
    }
  }

  SmallVector<Buffer> buffers;

private:
  Buffer &add(ValueRange tensors) {
    Buffer &buffer = buffers.emplace_back(Buffer{tensors});
    for (Value tensor : tensors) {
      buffer.bytes += footprintOf(tensor.getType());
      buffer.born = std::min(buffer.born, positions[tensor.getDefiningOp()]);
      buffer.dies = std::max(buffer.dies, lastUseOf(tensor));
    }
    return buffer;
  }

  int64_t lastUseOf(Value tensor) {
    int64_t last = positions[tensor.getDefiningOp()];
    for (OpOperand &use : tensor.getUses()) {
      Operation *user = block.findAncestorOpInBlock(*use.getOwner());
      last = isa<tiny::ResultOp>(user) ? INT64_MAX : std::max(last, positions[user]);
      if (Value successor = successorOf(use)) {
        successors.insert(successor);
        last = std::max(last, lastUseOf(successor));
      }
    }
    return last;
  }

  Block &block;
  DenseMap<Operation *, int64_t> positions;
  DenseSet<Value> successors;
};

/// Puts each buffer into the lowest gap that the larger ones leave during its life.
void pack(MutableArrayRef<Buffer> buffers) {
  llvm::stable_sort(buffers, [](const Buffer &a, const Buffer &b) { return a.bytes > b.bytes; });
  std::vector<const Buffer *> byOffset;
  for (Buffer &buffer : buffers) {
    for (const Buffer *other : byOffset) {
      if (other->offset >= buffer.offset + buffer.bytes)
        break;
      if (other->born <= buffer.dies && buffer.born <= other->dies)
        buffer.offset = std::max(buffer.offset, other->offset + other->bytes);
    }
    byOffset.insert(llvm::upper_bound(byOffset, buffer.offset,
                                      [](int64_t at, const Buffer *b) { return at < b->offset; }),
                    &buffer);
  }
}

class Planner {
public:
  explicit Planner(ModuleOp module) : symbols(module) {}

  void declare(tiny::StateOp state, bool isFrozen) {
    state->setAttr(placeName, isFrozen ? append(Space::Frozen, frozenBytes, state.getType())
                                       : append(Space::State, stateBytes, state.getType()));
  }

  /// `base` is where the function's part of the workspace starts.
  void plan(tiny::FunctionOp function, int64_t base = 0) {
    for (auto read : function.getOps<tiny::ReadOp>())
      read->setAttr(placeName, placeOfState(read.getState()));
    for (auto write : function.getOps<tiny::WriteOp>())
      places[write.getValue()] = placeOfState(write.getState());
    for (auto constant : function.getOps<tiny::ConstantOp>()) {
      PlaceAttr &place = constants[constant.getValue()];
      place = place ? place : append(Space::Constants, constantBytes, constant.getType());
      constant->setAttr(placeName, place);
    }
    DenseMap<Operation *, int64_t> bodies;
    for (const Buffer &buffer : place(*function.getBody(), Space::Workspace, base))
      if (buffer.loop)
        bodies[buffer.loop] = base + buffer.offset;
    for (auto repeat : function.getOps<tiny::RepeatOp>()) {
      bindVariables(repeat);
      plan(repeat.getBodyFunction(), bodies[repeat]);
    }
    for (auto launch : function.getOps<LaunchOp>()) {
      for (auto [result, yielded] :
           llvm::zip(launch.getResults(), launch.getBody()->back().getOperands()))
        places[yielded] = places.lookup(result);
      place(*launch.getBody(), Space::Scratch, 0);
    }
    function.walk([&](NestOp nest) { nest.setPlacesAttr(placesOf(nest)); });
    for (auto wait : function.getOps<WaitAllReduceOp>())
      wait.setPlacesAttr(placesOf(wait));
  }

private:
  static PlaceAttr append(Space space, int64_t &end, Type tensor) {
    return PlaceAttr::get(tensor.getContext(), space,
                          std::exchange(end, end + footprintOf(tensor)));
  }

  PlaceAttr placeOfState(StringRef name) const {
    return symbols.lookup(name)->getAttrOfType<PlaceAttr>(placeName);
  }

  /// The buffers of the results in `block` that are neither state nor yielded, with their offsets.
  static SmallVector<Buffer> arrange(Block &block) {
    SmallVector<Buffer> buffers =
        Lifetimes(block, [](Value tensor) {
          return llvm::none_of(tensor.getUsers(), llvm::IsaPred<tiny::WriteOp, YieldOp>);
        }).buffers;
    for (Buffer &buffer : buffers)
      if (buffer.loop)
        for (const Buffer &inner : arrange(*buffer.loop.getBodyFunction().getBody()))
          buffer.bytes = std::max(buffer.bytes, inner.offset + inner.bytes);
    pack(buffers);
    return buffers;
  }

  SmallVector<Buffer> place(Block &block, Space space, int64_t base) {
    SmallVector<Buffer> buffers = arrange(block);
    for (const Buffer &buffer : buffers) {
      int64_t end = base + buffer.offset;
      for (Value tensor : buffer.tensors)
        places[tensor] = append(space, end, tensor.getType());
    }
    return buffers;
  }

  void bindVariables(tiny::RepeatOp repeat) {
    for (auto [value, variable] : repeat.getBindings()) {
      if (PlaceAttr own = places.lookup(value))
        symbols.lookup(variable)->setAttr(placeName, own);
      else
        places[value] = placeOfState(variable);
    }
    repeat->setAttr(placeName, placesOf(repeat));
  }

  ArrayAttr placesOf(Operation *op) const {
    auto own = llvm::map_to_vector(op->getResults(),
                                   [&](Value result) -> Attribute { return places.at(result); });
    return ArrayAttr::get(op->getContext(), own);
  }

  SymbolTable symbols;
  int64_t stateBytes = 0, frozenBytes = 0, constantBytes = 0;
  DenseMap<Attribute, PlaceAttr> constants;
  DenseMap<Value, PlaceAttr> places;
};

} // namespace

LogicalResult planMemory(ModuleOp module, const Settings &settings) {
  Planner planner(module);
  DenseSet<StringRef> written;
  module.walk([&](tiny::WriteOp write) { written.insert(write.getState()); });
  for (auto state : module.getOps<tiny::StateOp>())
    if (!state.isLoopVariable())
      planner.declare(state, state.getInitial() && !written.contains(state.getSymName()) &&
                                 !settings.machine.isGpu());
  for (auto function : module.getOps<tiny::FunctionOp>())
    if (function.getKind() != tiny::FunctionKind::Body)
      planner.plan(function);
  return success();
}

} // namespace tinyc::compiler
