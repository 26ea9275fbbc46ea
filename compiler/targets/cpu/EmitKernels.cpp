// Each nest becomes a function of its tensors' pointers, never inlined, so that its registers are
// its own. Nests that differ only in their tensors, like a deep model's layers, share one. A kernel
// finds the pointers and calls its nests.

#include "compiler/targets/cpu/EmitKernels.h"

#include "compiler/memory/Places.h"
#include "compiler/memory/Signature.h"
#include "compiler/targets/common/RuntimePlace.h"
#include "compiler/targets/cpu/EmitNest.h"
#include "runtime/Abi.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {
namespace {

/// A nest's tensors. State that is updated in place is two tensors behind one pointer.
struct Pointers {
  explicit Pointers(NestOp nest) {
    DenseMap<const void *, size_t> byPlace;
    for (const Access &access : accessesOf(nest)) {
      auto [entry, isNew] = byPlace.try_emplace(storageOf(access.tensor), distinct.size());
      if (isNew)
        distinct.push_back(access.tensor);
      positions[access.tensor] = entry->second;
    }
  }

  Values distinct;
  DenseMap<Value, size_t> positions;
};

int64_t roundsOf(NestOp nest) {
  auto launch = dyn_cast<LaunchOp>(nest->getParentOp());
  return launch ? launch.getRounds() : 0;
}

class KernelEmitter {
public:
  KernelEmitter(ModuleOp module, const Machine &machine, size_t mostParts)
      : b(module.getContext(), machine), machine(machine), mostParts(mostParts) {
    prefix = llvm::formatv("{0}_v{1}", modelOf(module).getModelName(), machine.level);
  }

  void emit(Operation *kernel, const Twine &name) {
    auto launch = dyn_cast<LaunchOp>(kernel);
    const SmallVector<NestOp> nests =
        launch ? llvm::to_vector(launch.getOps<NestOp>()) : SmallVector{cast<NestOp>(kernel)};
    auto callees = llvm::map_to_vector(nests, [&](NestOp nest) { return functionFor(nest); });
    const int64_t spillOffset = extentOf(kernel, Space::Scratch);
    const int64_t spillBytes = *llvm::max_element(
        llvm::map_to_vector(nests, [&](NestOp nest) { return spillBytesOf(nest, machine); }));

    const std::string symbol = (prefix + "_" + name).str();
    code.kernels[kernel] = {symbol, launch ? launch.getTasks() : tasksOf(nests.front()),
                            spillOffset + spillBytes};
    Block &entry = define(symbol, {b.pointerType(), b.pointerType(), b.getI64Type()});
    Value spaces = entry.getArgument(0), scratch = entry.getArgument(1),
          task = entry.getArgument(2);
    const int64_t rounds = launch ? launch.getRounds() : 1;
    b.loop(b.index(0), b.index(rounds), 1, {}, [&](Value round, const Values &) {
      for (auto [nest, callee] : llvm::zip(nests, callees)) {
        Values arguments = {task, b.add(b.mul(task, rounds), round),
                            b.advance(scratch, b.getI8Type(), b.index(spillOffset))};
        for (Value tensor : Pointers(nest).distinct)
          arguments.push_back(pointerTo(tensor, spaces, scratch));
        LLVM::CallOp::create(b, declare(callee), arguments);
      }
      return Values();
    });
    finish(entry);
  }

  Code code;

private:
  LLVM::LLVMFuncOp functionFor(NestOp nest) {
    const Pointers pointers(nest);
    LLVM::LLVMFuncOp &function = functions[{signatureOf(nest), nest.getScheduleAttr()}];
    if (function)
      return function;
    SmallVector<Type> types(2, b.getI64Type());
    types.append(1 + pointers.distinct.size(), b.pointerType());
    // The extents tell a profiler's user which nest this is.
    Block &entry = define(llvm::formatv("{0}_nest{1}_{2:$[x]}_{3:$[x]}", prefix, functions.size(),
                                        llvm::iterator_range(nest.getParallel()),
                                        llvm::iterator_range(nest.getReducing()))
                              .str(),
                          types);
    function = cast<LLVM::LLVMFuncOp>(entry.getParentOp());
    function.setNoInline(true);
    for (size_t position = 2; position < types.size(); ++position)
      function.setArgAttr(position, LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());

    Value task = entry.getArgument(0), slice = entry.getArgument(1);
    IRMapping outside;
    if (auto launch = dyn_cast<LaunchOp>(nest->getParentOp()))
      outside.map(launch.getBody()->getArguments(), ValueRange{task, slice});
    for (auto [tensor, position] : pointers.positions)
      outside.map(tensor, entry.getArgument(3 + position));
    Value isFirstRound = b.compare(arith::CmpIPredicate::eq, slice, b.mul(task, roundsOf(nest)));
    emitNest(b, NestContext(nest, machine, std::move(outside)),
             {task, entry.getArgument(2), isFirstRound});
    finish(entry);
    return function;
  }

  Value pointerTo(Value tensor, Value spaces, Value scratch) {
    if (PlaceAttr place = placeOf(tensor); place && place.getSpace() == Space::Scratch)
      return b.advance(scratch, b.getI8Type(), b.index(place.getOffset()));
    const auto [space, offset] = runtimePlaceOf(tensor);
    Value base = LLVM::LoadOp::create(
        b, b.pointerType(),
        LLVM::GEPOp::create(b, b.pointerType(), b.pointerType(), spaces, b.index(space)));
    return b.advance(base, b.getI8Type(), b.index(offset));
  }

  /// Starts a function in the smallest part, or in a new one if all are of some size.
  Block &define(StringRef symbol, ArrayRef<Type> arguments) {
    constexpr int64_t worthwhileOps = 3000;
    part = llvm::min_element(sizes) - sizes.begin();
    if (sizes.empty() || (sizes[part] > worthwhileOps && sizes.size() < mostParts)) {
      part = sizes.size();
      sizes.push_back(0);
      b.setInsertionPointToEnd(code.parts.emplace_back(ModuleOp::create(b.getLoc()))->getBody());
      LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), zerosBytes),
                             /*isConstant=*/true, LLVM::Linkage::Private, zerosSymbol,
                             b.getStringAttr(std::string(zerosBytes, 0)), abi::alignment);
    }
    b.setInsertionPointToEnd(code.parts[part]->getBody());
    auto function = LLVM::LLVMFuncOp::create(
        b, symbol, LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()), arguments));
    function.setVisibility_(LLVM::Visibility::Hidden);
    function.setNoUnwind(true);
    Block *entry = function.addEntryBlock(b);
    b.setInsertionPointToStart(entry);
    return *entry;
  }

  void finish(Block &entry) {
    LLVM::ReturnOp::create(b, ValueRange());
    entry.walk([&](Operation *) { ++sizes[part]; });
  }

  /// Makes a function callable from the current part.
  LLVM::LLVMFuncOp declare(LLVM::LLVMFuncOp function) {
    ModuleOp module = *code.parts[part];
    if (function->getParentOp() != module && declared.insert({part, function}).second)
      module.push_back(function.cloneWithoutRegions());
    return function;
  }

  CodeBuilder b;
  const Machine &machine;
  size_t mostParts, part = 0;
  std::string prefix;
  DenseMap<std::pair<ArrayAttr, ScheduleAttr>, LLVM::LLVMFuncOp> functions;
  SmallVector<int64_t> sizes;
  DenseSet<std::pair<size_t, Operation *>> declared;
};

} // namespace

Code emitKernels(ModuleOp module, const Machine &machine, size_t mostParts) {
  module.getContext()->loadDialect<LLVM::LLVMDialect, scf::SCFDialect, vector::VectorDialect>();
  KernelEmitter emitter(module, machine, mostParts);
  for (auto function : module.getOps<tiny::FunctionOp>())
    for (Operation &op : *function.getBody())
      if (isa<NestOp, LaunchOp>(op))
        emitter.emit(&op, stringifyFunctionKind(function.getKind()) +
                              Twine(emitter.code.kernels.size()));
  return std::move(emitter.code);
}

} // namespace tinyc::compiler::cpu
