#include "compiler/driver/Describe.h"

#include "compiler/memory/Places.h"
#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/package/Interface.h"
#include "runtime/support/Relayout.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

void describeTensor(Manifest::Tensor &tensor, StringRef name, Type type) {
  Type element = scalarOf(type);
  tensor.name = name;
  tensor.shape = cast<ShapedType>(type).getShape();
  tensor.dtype = element.isF32()         ? TINYC_F32
                 : element.isInteger(64) ? TINYC_I64
                 : element.isInteger(32) ? TINYC_I32
                 : element.isInteger(8)  ? TINYC_U8
                                         : TINYC_BOOL;
}

tinyc_tensor interfaceOf(const Manifest::Tensor &tensor) {
  tinyc_tensor result{};
  result.size = sizeof result;
  result.name = tensor.name.c_str();
  result.dtype = tensor.dtype;
  result.rank = std::ssize(tensor.shape);
  result.shape = tensor.shape.data();
  result.bytes = denseBytes(tensor);
  return result;
}

Manifest::Kernel describeKernel(const ListedKernel &listed) {
  Manifest::Kernel kernel;
  kernel.nodes = llvm::join(nodesOf(listed.op), ", ");
  kernel.flops = flopsOf(listed.op) * listed.runs;
  kernel.bytes = trafficOf(listed.op) * listed.runs;
  kernel.loop = listed.loop;
  return kernel;
}

static int64_t nominalFlopsOf(tiny::FunctionOp function) {
  int64_t flops = function->getAttrOfType<IntegerAttr>(flopsName).getInt();
  for (auto repeat : function.getOps<tiny::RepeatOp>())
    flops += repeat.getCount() * nominalFlopsOf(repeat.getBodyFunction());
  return flops;
}

static std::variant<double, std::string> describeSymbol(Attribute symbol) {
  if (auto number = dyn_cast<FloatAttr>(symbol))
    return number.getValueAsDouble();
  return cast<StringAttr>(symbol).str();
}

/// The step's rows are held for the count that comes before it, so it answers for both.
static bool reads(tiny::FunctionOp function, StringRef input) {
  return llvm::any_of(function->getBlock()->getOps<tiny::FunctionOp>(), [&](tiny::FunctionOp part) {
    const bool belongs = part == function || (function.getKind() == tiny::FunctionKind::Step &&
                                              part.getKind() == tiny::FunctionKind::Count);
    return belongs && llvm::any_of(part.getOps<tiny::RowsOp>(),
                                   [&](tiny::RowsOp rows) { return rows.getInputName() == input; });
  });
}

static Manifest::Function describeFunction(tiny::FunctionOp op, ArrayRef<Manifest::Tensor> inputs) {
  Manifest::Function function;
  function.kind = op.getKind();
  function.runsAlone = llvm::is_contained(functionsOf(op.getParentOp(), false), op);
  function.runsDistributed = llvm::is_contained(functionsOf(op.getParentOp(), true), op);
  function.batch = op.getBatch();
  function.workspaceBytes = extentOf(op, Space::Workspace);
  function.wholeBatches = op.getWholeBatches().value_or("");
  function.flops = nominalFlopsOf(op);
  for (auto exit : op.getOps<tiny::ResultOp>()) {
    Manifest::Result &result = function.results.emplace_back();
    describeTensor(result, exit.getResultName(), exit.getValue().getType());
    result.role = exit.getRole();
    result.offset = placeOf(exit.getValue()).getOffset();
    result.perRow = exit.getPerRow().value_or(0);
    result.classes = exit.getClasses().value_or(0);
    result.prediction =
        static_cast<tinyc_prediction>(exit.getPrediction().value_or(tiny::Prediction::NoClasses));
    result.classAxis = exit.getClassAxis().value_or(-1);
    for (auto [index, input] : llvm::enumerate(inputs))
      if (exit.getLabels() == input.name)
        result.labelInput = static_cast<int64_t>(index);
    if (ArrayAttr formula = exit.getFormulaAttr())
      llvm::transform(formula, std::back_inserter(result.formula), describeSymbol);
  }
  for (auto [index, input] : llvm::enumerate(inputs))
    if (reads(op, input.name))
      function.inputs.push_back(static_cast<int64_t>(index));
  return function;
}

static Manifest::Bucket describeBucket(WaitAllReduceOp wait) {
  Manifest::Bucket bucket;
  const OperandRange inputs = wait.getStart().getInputs();
  bucket.source = placeOf(inputs.front()).getOffset();
  bucket.target = placeOf(wait.getSums().front()).getOffset();
  bucket.nodes = nodeAt(wait.getLoc());
  for (Value input : inputs)
    bucket.bytes.push_back(llvm::alignTo(bytesOf(input.getType()), abi::alignment));
  return bucket;
}

/// `kernels` has the op behind each of the function's kernels.
static void describeExchanges(tiny::FunctionOp op, ArrayRef<Operation *> kernels,
                              Manifest::Function &function) {
  DenseMap<Operation *, int64_t> buckets;
  int64_t kernel = 0;
  for (Operation &part : *op.getBody()) {
    if (!isa<StartAllReduceOp, WaitAllReduceOp>(part))
      continue;
    while (!kernels[kernel] || kernels[kernel]->isBeforeInBlock(&part))
      ++kernel;
    if (auto wait = dyn_cast<WaitAllReduceOp>(part)) {
      function.exchanges.push_back({kernel, abi::Exchange::Wait, buckets.at(wait.getStart())});
      continue;
    }
    buckets[&part] = std::ssize(function.buckets);
    function.exchanges.push_back({kernel, abi::Exchange::Start, buckets[&part]});
    function.buckets.push_back(describeBucket(cast<WaitAllReduceOp>(*part.user_begin())));
  }
}

static void copyConstant(tiny::ConstantOp op, std::vector<char> &constants) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  char *place = constants.data() + placeOf(op).getOffset();
  if (elements.getElementType().isInteger(1))
    llvm::copy(elements.getValues<bool>(), place);
  else
    llvm::copy(elements.getRawData(), place);
}

static void describeFirstValues(tiny::StateOp op, Manifest::State &state, Manifest &manifest) {
  state.isRequired = op.getRequired();
  const ArrayRef<char> bytes = op.getInitialBytes();
  if (!bytes.empty())
    manifest.weightsNote = modelOf(op.getParentOp()).getWeightsNote().value_or("");
  if (op->getAttrOfType<PlaceAttr>(placeName).getSpace() != Space::Frozen) {
    state.initial = {bytes.data(), bytes.size()};
    return;
  }
  state.space = abi::Frozen;
  runtime::relayout(interfaceOf(state), {state.strides.data(), state.isBf16}, /*toDense=*/false,
                    manifest.frozen.data() + state.offset, bytes.data());
}

Manifest describe(ModuleOp module, KernelLister addKernels) {
  Manifest manifest;
  tiny::ModelOp model = modelOf(module);
  manifest.name = model.getModelName();
  manifest.sampler = model.getSampler();
  manifest.steps = model.getSteps();
  manifest.epochs = model.getEpochs();
  manifest.evalEvery = model.getEvalEvery();
  manifest.evalEveryEpoch = model.getEvalEveryEpoch();
  manifest.accumulate = model.getAccumulate();
  manifest.ranks = model.getRanks();

  for (auto source : module.getOps<tiny::SourceOp>()) {
    describeTensor(manifest.inputs.emplace_back(), source.getInputName(), source.getRowType());
    manifest.inputs.back().classes = source.getClasses();
  }
  manifest.frozen.resize(extentOf(module, Space::Frozen));
  DenseSet<StringRef> trained;
  module.walk([&](tiny::WriteOp write) {
    if (write->getParentOfType<tiny::FunctionOp>().getKind() != tiny::FunctionKind::Init)
      trained.insert(write.getState());
  });
  for (auto op : module.getOps<tiny::StateOp>()) {
    if (op.isLoopVariable())
      continue;
    Manifest::State &state = manifest.state.emplace_back();
    describeTensor(state, op.getSymName(), op.getType());
    state.kind = op.getKind();
    state.isBf16 = cast<ShapedType>(op.getType()).getElementType().isBF16();
    state.offset = op->getAttrOfType<PlaceAttr>(placeName).getOffset();
    llvm::append_range(state.strides, stridesOf(op.getType()));
    if (FloatAttr eps = op.getWhiteningEpsAttr())
      state.whiteningEps = eps.getValueAsDouble();
    if (ArrayAttr aliases = op.getAliasesAttr())
      for (StringRef alias : aliases.getAsValueRange<StringAttr>())
        state.aliases.push_back(alias.str());
    state.isTrained = trained.contains(op.getSymName());
    describeFirstValues(op, state, manifest);
  }
  manifest.stateBytes = extentOf(module, Space::State);
  manifest.constants.resize(extentOf(module, Space::Constants));
  for (auto function : module.getOps<tiny::FunctionOp>()) {
    for (auto constant : function.getOps<tiny::ConstantOp>())
      copyConstant(constant, manifest.constants);
    if (function.getKind() == tiny::FunctionKind::Body)
      continue;
    Manifest::Function &described =
        manifest.functions.emplace_back(describeFunction(function, manifest.inputs));
    describeExchanges(function, addKernels(function, described), described);
  }
  return manifest;
}

Manifest describe(ModuleOp module, const cpu::Code &code, const Machine &machine) {
  Manifest manifest = describe(module, [&](tiny::FunctionOp op, Manifest::Function &function) {
    SmallVector<Operation *> ops;
    bool hasWritten = false;
    for (const ListedKernel &listed : listKernels(op)) {
      const cpu::KernelCode &own = code.kernels.at(listed.op);
      Manifest::Kernel &kernel = function.kernels.emplace_back(describeKernel(listed));
      kernel.symbol = own.symbol;
      kernel.tasks = own.tasks;
      hasWritten |= writesState(listed.outermost);
      function.commitPoint += !hasWritten;
      function.scratchBytesPerThread = std::max(function.scratchBytesPerThread, own.scratchBytes);
      ops.push_back(listed.outermost);
    }
    return ops;
  });
  manifest.arch = machine.arch;
  manifest.archLevel = machine.level;
  return manifest;
}

} // namespace tinyc::compiler
