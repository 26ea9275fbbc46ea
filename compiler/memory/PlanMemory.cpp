// State and constants lie end to end. The functions share one workspace, and within a launch the
// nests share each thread's scratch. Both are packed by lifetime, largest tensor first.

#include "compiler/memory/Places.h"
#include "compiler/nest/Nest.h"
#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

int64_t footprintOf(Type tensor) { return llvm::alignTo(bytesOf(tensor), abi::alignment); }

/// One tensor, or those on one side of a bucket, end to end.
struct Buffer {
  SmallVector<Value, 1> tensors;
  /// The positions in its block of the first op that writes it, and of the last that reads it.
  int64_t born = INT64_MAX, dies = 0;
  int64_t bytes = 0, offset = 0;
};

SmallVector<Buffer> buffersOf(Block &block, function_ref<bool(Value)> needsPlace) {
  DenseMap<Operation *, int64_t> positions;
  for (Operation &op : block)
    positions.try_emplace(&op, positions.size());
  SmallVector<Buffer> buffers;
  auto add = [&](ValueRange tensors) -> Buffer & {
    Buffer &buffer = buffers.emplace_back(Buffer{tensors});
    for (Value tensor : tensors) {
      buffer.bytes += footprintOf(tensor.getType());
      buffer.born = std::min(buffer.born, positions[tensor.getDefiningOp()]);
      buffer.dies = std::max(buffer.dies, positions[tensor.getDefiningOp()]);
      for (Operation *user : tensor.getUsers())
        buffer.dies = isa<tiny::ResultOp>(user)
                          ? INT64_MAX
                          : std::max(buffer.dies, positions[block.findAncestorOpInBlock(*user)]);
    }
    return buffer;
  };
  for (Operation &op : block) {
    if (auto wait = dyn_cast<WaitAllReduceOp>(op)) {
      // Both sides are in use from the start to the wait.
      Buffer &sent = add(wait.getStart().getInputs());
      sent.dies = std::max(sent.dies, positions[wait]);
      add(wait.getSums()).born = positions[wait.getStart()];
    } else if (isa<NestOp, LaunchOp>(op)) {
      for (Value tensor : op.getResults())
        if (needsPlace(tensor) && llvm::none_of(tensor.getUsers(), llvm::IsaPred<StartAllReduceOp>))
          add(tensor);
    }
  }
  return buffers;
}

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
  void declare(tiny::StateOp state) {
    state->setAttr(placeName, states[state.getSymNameAttr()] =
                                  append(Space::State, stateBytes, state.getType()));
  }

  void plan(tiny::FunctionOp function) {
    for (auto read : function.getOps<tiny::ReadOp>())
      read->setAttr(placeName, states[read.getStateAttr().getAttr()]);
    for (auto write : function.getOps<tiny::WriteOp>())
      places[write.getValue()] = states[write.getStateAttr().getAttr()];
    for (auto constant : function.getOps<tiny::ConstantOp>()) {
      PlaceAttr &place = constants[constant.getValue()];
      place = place ? place : append(Space::Constants, constantBytes, constant.getType());
      constant->setAttr(placeName, place);
    }
    packResults(*function.getBody(), Space::Workspace);
    for (auto launch : function.getOps<LaunchOp>()) {
      for (auto [result, yielded] :
           llvm::zip(launch.getResults(), launch.getBody()->back().getOperands()))
        places[yielded] = places.lookup(result);
      packResults(*launch.getBody(), Space::Scratch);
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

  /// Places the results in `block` that have no place yet.
  void packResults(Block &block, Space space) {
    SmallVector<Buffer> buffers =
        buffersOf(block, [&](Value tensor) { return !places.contains(tensor); });
    pack(buffers);
    for (Buffer &buffer : buffers)
      for (Value tensor : buffer.tensors)
        places[tensor] = append(space, buffer.offset, tensor.getType());
  }

  ArrayAttr placesOf(Operation *op) const {
    auto own = llvm::map_to_vector(op->getResults(),
                                   [&](Value result) -> Attribute { return places.at(result); });
    return ArrayAttr::get(op->getContext(), own);
  }

  int64_t stateBytes = 0, constantBytes = 0;
  DenseMap<Attribute, PlaceAttr> states, constants;
  DenseMap<Value, PlaceAttr> places;
};

} // namespace

LogicalResult planMemory(ModuleOp module, const Settings &) {
  Planner planner;
  for (auto state : module.getOps<tiny::StateOp>())
    planner.declare(state);
  for (auto function : module.getOps<tiny::FunctionOp>())
    planner.plan(function);
  return success();
}

} // namespace tinyc::compiler
