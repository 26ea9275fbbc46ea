#include "compiler/package/InfoWriter.h"

using mlir::tiny::StateKind;

namespace tinyc::compiler {
namespace {

tinyc_role roleOf(StateKind kind) {
  switch (kind) {
  case StateKind::Parameter:
    return TINYC_PARAMETER;
  case StateKind::Buffer:
    return TINYC_BUFFER;
  case StateKind::Slot:
    return TINYC_OPTIMIZER_STATE;
  case StateKind::Gradient:
    return TINYC_GRADIENT;
  case StateKind::Accumulator:
    return TINYC_ACCUMULATOR;
  default:
    llvm_unreachable("a loop's variables are in no manifest");
  }
}

tinyc_sampler samplerOf(mlir::tiny::Sampler sampler) {
  switch (sampler) {
  case mlir::tiny::Sampler::Shuffle:
    return TINYC_SHUFFLE;
  case mlir::tiny::Sampler::Sequential:
    return TINYC_SEQUENTIAL;
  case mlir::tiny::Sampler::Random:
    return TINYC_RANDOM;
  }
  llvm_unreachable("unknown sampler");
}

int64_t allReduceBytesOf(const Manifest::Function *function) {
  int64_t bytes = 0;
  if (function)
    for (const Manifest::Bucket &bucket : function->buckets)
      bytes += llvm::sum_of(bucket.bytes);
  return bytes;
}

} // namespace

void InfoWriter::addKernel(const Manifest::Kernel &kernel, mlir::tiny::FunctionKind kind) {
  Record<tinyc_kernel> info;
  info->size = object.sizeOf<tinyc_kernel>();
  info.link(info->name, object.text(kernel.symbol));
  info.link(info->function, object.text(stringifyFunctionKind(kind)));
  info.link(info->nodes, object.text(kernel.nodes));
  info->tasks = kernel.tasks;
  info->flops = kernel.flops;
  info->bytes = kernel.bytes;
  kernels.push_back(object.add(info));
}

Address InfoWriter::describe(const Interface::Tensor &tensor, tinyc_role role) {
  Record<tinyc_tensor> info;
  info->size = object.sizeOf<tinyc_tensor>();
  info.link(info->name, object.text(tensor.name));
  info->role = role;
  info->dtype = tensor.dtype;
  info->rank = tensor.shape.size();
  info.link(info->shape, object.array(tensor.shape));
  info->bytes = denseBytes(tensor);
  info->per_row = tensor.perRow;
  info->uses = tensor.uses;
  info->classes = tensor.classes;
  info->prediction = tensor.prediction;
  info->class_axis = tensor.classAxis;
  info->label_input = tensor.labelInput;
  return object.add(info);
}

Address InfoWriter::write(llvm::StringRef archs, Address distributed) {
  Record<tinyc_info> info;
  info->size = object.sizeOf<tinyc_info>();
  info.link(info->name, object.text(manifest.name));
  info.link(info->compiler_version, object.text(TINYC_VERSION));
  info.link(info->target, object.text(nameOf(manifest.target)));
  info.link(info->arch, object.text(manifest.arch));
  info.link(info->archs, object.text(archs));

  const auto list = [&](int64_t &count, auto &field, const auto &items, auto convert) {
    count = items.size();
    info.link(field, object.array(llvm::to_vector(llvm::map_range(items, convert))));
  };
  list(info->input_count, info->inputs, interface.inputs,
       [&](const Interface::Tensor &input) { return describe(input, TINYC_INPUT); });
  list(info->output_count, info->outputs, interface.outputs,
       [&](const Interface::Tensor &output) { return describe(output, TINYC_OUTPUT); });
  list(info->state_count, info->state, manifest.state,
       [&](const Manifest::State &state) { return describe({state}, roleOf(state.kind)); });
  list(info->metric_count, info->metrics, interface.metrics,
       [&](const std::string &metric) { return object.text(metric); });
  info->kernel_count = kernels.size();
  info.link(info->kernels, object.array(kernels));

  info->uses = interface.uses;
  info->keeps_gradients = llvm::any_of(manifest.state, [](const Manifest::State &state) {
    return state.kind == StateKind::Gradient;
  });
  info->batch = interface.batch;
  info->accumulate = manifest.accumulate;
  info->eval_batch = interface.evalBatch;
  info->steps = manifest.steps;
  info->epochs = manifest.epochs;
  info->eval_every = manifest.evalEveryEpoch ? TINYC_EVERY_EPOCH : manifest.evalEvery;
  info->ranks = manifest.ranks;
  info->optimizer_groups = interface.optimizerGroups;
  info->sampler = samplerOf(manifest.sampler);
  info->step_flops = (interface.step ? interface.step->flops * manifest.accumulate : 0) +
                     (interface.update ? interface.update->flops : 0);
  info->arena_bytes = interface.arenaBytes;
  info->arena_bytes_per_thread = interface.scratchBytesPerThread;
  info->state_bytes = interface.stateBytes;
  info->all_reduce_bytes =
      (allReduceBytesOf(interface.count) + allReduceBytesOf(interface.step)) * manifest.accumulate +
      allReduceBytesOf(interface.update);
  info.link(info->distributed, distributed);
  if (manifest.weightsNote)
    info.link(info->weights_note, object.text(*manifest.weightsNote));
  return object.add(info);
}

} // namespace tinyc::compiler
