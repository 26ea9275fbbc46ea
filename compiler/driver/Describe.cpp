#include "compiler/driver/Describe.h"

#include "compiler/memory/Places.h"
#include "compiler/nest/Nest.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static void describeTensor(Manifest::Tensor &tensor, StringRef name, Type type) {
  using enum Manifest::Element;
  Type element = cast<ShapedType>(type).getElementType();
  tensor.name = name;
  tensor.shape = cast<ShapedType>(type).getShape();
  tensor.element = element.isF32()         ? F32
                   : element.isInteger(64) ? I64
                   : element.isInteger(32) ? I32
                   : element.isInteger(8)  ? U8
                                           : Bool;
}

Manifest::Kernel describeKernel(Operation *op) {
  Manifest::Kernel kernel;
  auto launch = dyn_cast<LaunchOp>(op);
  const int64_t runs = launch ? launch.getTasks() * launch.getRounds() : 1;
  SetVector<StringRef> nodes;
  DenseMap<Value, int64_t> bytes;
  op->walk([&](NestOp nest) {
    const DenseSet<Operation *> reducing = reducingOpsOf(nest);
    for (Operation &part : *nest.getBody()) {
      if (!isa<LoadOp, StoreOp, arith::ConstantOp>(part) && !nodeAt(part.getLoc()).empty())
        nodes.insert(nodeAt(part.getLoc()));
      if (isa<LoadOp, arith::ConstantOp, arith::SelectOp>(part) || part.getNumResults() == 0 ||
          !part.getResult(0).getType().isF32())
        continue;
      kernel.flops += (isa<DotOp, math::FmaOp>(part) ? 2 : 1) * runs *
                      productOf(nest.getParallel()) *
                      (reducing.contains(&part) ? productOf(nest.getReducing()) : 1);
    }
    for (const Access &access : accessesOf(nest))
      if (PlaceAttr place = placeOf(access.tensor); !place || place.getSpace() != Space::Scratch)
        bytes[access.tensor] += runs * access.bytes();
  });
  for (auto [tensor, touched] : bytes)
    kernel.bytes += placeOf(tensor) ? std::min(touched, bytesOf(tensor.getType())) : touched;
  kernel.nodes = nodes.empty() ? nodeAt(op->getLoc()).str() : llvm::join(nodes, ", ");
  return kernel;
}

static Manifest::Function describeFunction(tiny::FunctionOp op, ArrayRef<Manifest::Tensor> inputs) {
  Manifest::Function function;
  function.kind = op.getKind();
  function.batch = op.getBatch();
  function.wholeBatches = op.getWholeBatches().value_or("");
  function.flops = op->getAttrOfType<IntegerAttr>(flopsName).getInt();
  for (auto exit : op.getOps<tiny::ResultOp>()) {
    Manifest::Result &result = function.results.emplace_back();
    describeTensor(result, exit.getResultName(), exit.getValue().getType());
    result.role = exit.getRole();
    result.offset = placeOf(exit.getValue()).getOffset();
    result.perRow = exit.getPerRow().value_or(0);
  }
  for (auto [index, input] : llvm::enumerate(inputs))
    if (llvm::any_of(op.getOps<tiny::RowsOp>(),
                     [&](tiny::RowsOp rows) { return rows.getInputName() == input.name; }))
      function.inputs.push_back(static_cast<int64_t>(index));
  return function;
}

static void copyConstant(tiny::ConstantOp op, std::vector<char> &constants) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  char *place = constants.data() + placeOf(op).getOffset();
  if (elements.getElementType().isInteger(1))
    llvm::copy(elements.getValues<bool>(), place);
  else
    llvm::copy(elements.getRawData(), place);
}

Manifest describe(ModuleOp module, KernelLister listKernels) {
  Manifest manifest;
  tiny::ModelOp model = *module.getOps<tiny::ModelOp>().begin();
  manifest.name = model.getModelName();
  manifest.sampler = model.getSampler();
  manifest.steps = model.getSteps();
  manifest.epochs = model.getEpochs();
  manifest.evalEvery = model.getEvalEvery();
  manifest.evalEveryEpoch = model.getEvalEveryEpoch();
  manifest.accumulate = model.getAccumulate();
  manifest.ranks = model.getRanks();

  for (auto source : module.getOps<tiny::SourceOp>())
    describeTensor(manifest.inputs.emplace_back(), source.getInputName(), source.getRowType());
  for (auto op : module.getOps<tiny::StateOp>()) {
    Manifest::State &state = manifest.state.emplace_back();
    describeTensor(state, op.getSymName(), op.getType());
    state.kind = op.getKind();
    state.offset = op->getAttrOfType<PlaceAttr>(placeName).getOffset();
    llvm::append_range(state.strides, stridesOf(op.getType()));
    if (FloatAttr eps = op.getWhiteningEpsAttr())
      state.whiteningEps = eps.getValueAsDouble();
  }
  manifest.stateBytes = extentOf(module, Space::State);
  manifest.workspaceBytes = extentOf(module, Space::Workspace);
  manifest.constants.resize(extentOf(module, Space::Constants));
  for (auto function : module.getOps<tiny::FunctionOp>()) {
    manifest.functions.push_back(describeFunction(function, manifest.inputs));
    listKernels(function, manifest.functions.back());
    for (auto constant : function.getOps<tiny::ConstantOp>())
      copyConstant(constant, manifest.constants);
  }
  return manifest;
}

Manifest describe(ModuleOp module, const cpu::Code &code, const Machine &machine) {
  Manifest manifest = describe(module, [&](tiny::FunctionOp op, Manifest::Function &function) {
    bool hasWritten = false;
    for (Operation &part : *op.getBody())
      if (auto found = code.kernels.find(&part); found != code.kernels.end()) {
        Manifest::Kernel &kernel = function.kernels.emplace_back(describeKernel(&part));
        kernel.symbol = found->second.symbol;
        kernel.tasks = found->second.tasks;
        hasWritten |= writesState(&part);
        function.commitPoint += !hasWritten;
      }
  });
  manifest.arch = machine.arch;
  manifest.archLevel = machine.level;
  manifest.scratchBytesPerThread = code.scratchBytes;
  return manifest;
}

} // namespace tinyc::compiler
