#include "compiler/driver/Weights.h"

#include "compiler/driver/Describe.h"
#include "compiler/graph/Graph.h"
#include "runtime/session/Session.h"

#include <deque>

extern "C" const tinyc::abi::Backend tinyc_cpu_backend;

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// Code reaches its library's data by 32-bit offsets.
constexpr int64_t mostEmbeddedBytes = int64_t{2000} << 20;

/// A program with a model's weights and no function. With it the runtime's own loader reads the
/// files, and so matches names and reports misfits exactly as a library would.
class BareProgram {
public:
  explicit BareProgram(ArrayRef<StateOp> weights) {
    for (StateOp op : weights)
      add(op);
    info.name = "";
    info.state_count = std::ssize(tensors);
    info.state = tensors.data();
    program.info = &info;
    program.backend = &tinyc_cpu_backend;
    program.archLevel = 1;
    program.placements = {placements.data(), std::ssize(placements)};
  }

  abi::Program program{};

private:
  struct Weight {
    Manifest::Tensor described;
    tinyc_tensor tensor;
    SmallVector<int64_t> strides;
    std::vector<const char *> aliases;
  };

  void add(StateOp op) {
    Weight &weight = storage.emplace_back();
    describeTensor(weight.described, op.getSymName(), op.getType());
    weight.tensor = interfaceOf(weight.described);
    weight.tensor.role = TINYC_PARAMETER;
    weight.strides = kernel::stridesOf(op.getType());
    if (ArrayAttr aliases = op.getAliasesAttr())
      for (StringAttr alias : aliases.getAsRange<StringAttr>())
        weight.aliases.push_back(alias.data());
    tensors.push_back(&weight.tensor);

    abi::Placement &placement = placements.emplace_back();
    placement.space = abi::State;
    placement.extent = {program.stateBytes, weight.tensor.bytes};
    placement.strides = weight.strides.data();
    placement.aliases = {weight.aliases.data(), std::ssize(weight.aliases)};
    placement.initial = op.getInitialBytes().data();
    program.stateBytes += llvm::alignTo(weight.tensor.bytes, abi::alignment);
  }

  std::deque<Weight> storage;
  std::vector<const tinyc_tensor *> tensors;
  std::vector<abi::Placement> placements;
  tinyc_info info{};
};

SmallVector<StateOp> weightsOf(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<StateOp>(), [](StateOp op) {
    return llvm::is_contained({StateKind::Parameter, StateKind::Buffer}, op.getKind());
  });
}

LogicalResult embedFiles(ModuleOp module, ArrayRef<std::string> files) {
  const SmallVector<StateOp> weights = weightsOf(module);
  const BareProgram bare(weights);
  runtime::Session session(nullptr, bare.program, {});
  tinyc_options settings{};
  settings.threads = 1;
  const auto paths = llvm::map_to_vector(files, [](const std::string &x) { return x.c_str(); });
  if (session.open(settings) || loadFiles(session, paths.data(), std::ssize(paths), 0, nullptr))
    return emitError(UnknownLoc::get(module.getContext()), session.error.message());
  for (auto [index, op] : llvm::enumerate(llvm::to_vector(weights))) {
    auto bytes = std::make_shared<std::string>(session.info.state[index]->bytes, '\0');
    readState(session, static_cast<int64_t>(index), bytes->data());
    op.setInitialBytes(std::move(bytes));
  }
  for (const char *note : session.loadedNotes)
    if (*note)
      modelOf(module).setWeightsNote(note);
  return success();
}

/// Nothing is left to draw, or to work out from the data, for state that has its values.
void dropInitialisation(ModuleOp module) {
  DenseSet<StringRef> given;
  for (StateOp op : weightsOf(module))
    if (op.getInitial()) {
      given.insert(op.getSymName());
      op.removeWhiteningEpsAttr();
    }
  for (auto function : module.getOps<FunctionOp>()) {
    for (WriteOp write : opsOf<WriteOp>(function))
      if (function.getKind() == FunctionKind::Init && given.contains(write.getState()))
        write.erase();
    for (ResultOp result : opsOf<ResultOp>(function))
      if (result.getRole() == ResultRole::Moments && given.contains(result.getResultName()))
        result.erase();
    eraseUnusedOps(function);
  }
}

} // namespace

LogicalResult settleWeights(ModuleOp module, const Options &options) {
  if (!options.weightFiles.empty()) {
    if (failed(embedFiles(module, options.weightFiles)))
      return failure();
    dropInitialisation(module);
  }
  int64_t bytes = 0;
  for (StateOp op : weightsOf(module)) {
    if (options.leavesWeightsOut && op.removeInitialAttr())
      op.setRequired(true);
    bytes += std::ssize(op.getInitialBytes());
  }
  if (bytes <= mostEmbeddedBytes)
    return success();
  return emitError(module.getLoc())
         << "the weights take " << (bytes >> 20) << " MiB, and a library holds at most "
         << (mostEmbeddedBytes >> 20) << "; compile with --no-weights, and load them from a file";
}

} // namespace tinyc::compiler
