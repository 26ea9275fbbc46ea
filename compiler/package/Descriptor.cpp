#include "compiler/package/Descriptor.h"

#include "compiler/package/DataObject.h"
#include "compiler/package/GpuWriter.h"
#include "compiler/package/Interface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using mlir::tiny::ResultRole;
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
  }
  llvm_unreachable("unknown kind of state");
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

const char *nameOf(Manifest::Target target) {
  constexpr const char *names[] = {"cpu", "vulkan", "cuda"};
  return names[llvm::to_underlying(target)];
}

std::vector<int64_t> offsetsOf(const Manifest::Function &function, ResultRole role) {
  std::vector<int64_t> offsets;
  for (const Manifest::Result &result : resultsOf(function, role))
    offsets.push_back(result.offset);
  return offsets;
}

int64_t allReduceBytesOf(const Manifest::Function *function) {
  int64_t bytes = 0;
  if (function)
    for (const Manifest::Bucket &bucket : function->buckets)
      bytes += llvm::sum_of(bucket.bytes);
  return bytes;
}

/// Ranks exchange tensors as they lie in memory, so they must run the very same code.
int64_t fingerprintOf(const Program &program) {
  const Manifest &manifest = program.manifest;
  std::vector<int64_t> words;
  const auto add = [&](llvm::StringRef bytes) {
    words.push_back(static_cast<int64_t>(llvm::xxh3_64bits(bytes)));
  };
  llvm::for_each(program.objects, add);
  add({manifest.constants.data(), manifest.constants.size()});
  for (const Manifest::Module &module : manifest.modules)
    add(module.code);
  for (const Manifest::Function &function : manifest.functions)
    for (const Manifest::Kernel &kernel : function.kernels)
      for (const Manifest::Argument &argument : kernel.arguments)
        llvm::append_values(words, kernel.module, argument.space, argument.offset);
  return static_cast<int64_t>(llvm::xxh3_64bits(
      {reinterpret_cast<const uint8_t *>(words.data()), words.size() * sizeof(int64_t)}));
}

/// Describes the model as compiled for one architecture, in one process or on several ranks.
class ProgramWriter {
public:
  ProgramWriter(DataObject &object, const Program &compiled, bool distributed)
      : object(object), compiled(compiled), manifest(compiled.manifest),
        interface(manifest, distributed), gpu(object, manifest) {}

  Record<abi::Program> write(llvm::StringRef archs) {
    Record<abi::Program> program;
    Address twinInfo = nullptr;
    if (Interface(manifest, /*distributed=*/true).step != interface.step) {
      ProgramWriter twin(object, compiled, /*distributed=*/true);
      program.link(program->distributed, object.add(twin.write(archs)));
      twinInfo = twin.writtenInfo;
    }
    program->fingerprint = fingerprintOf(compiled);
    program->archLevel = manifest.archLevel;
    program.link(program->init, function(interface.init));
    program.link(program->step, function(interface.step));
    program.link(program->update, function(interface.update));
    program.link(program->evaluate, function(interface.evaluate));
    program.link(program->predict, function(interface.predict));
    object.link(program, program->whitenings, whitenings());
    object.link(program, program->placements, placements());
    program.link(
        program->constants,
        object.bytes({manifest.constants.data(), manifest.constants.size()}, abi::alignment));
    program->stateBytes = interface.stateBytes;
    program->workspaceBytes = interface.workspaceBytes;
    program->scratchBytesPerThread = interface.scratchBytesPerThread;
    program.link(program->backend,
                 object.import("tinyc_" + std::string(nameOf(manifest.target)) + "_backend"));
    if (isForGpu())
      program.link(program->gpu, gpu.program(functions));
    writtenInfo = info(archs, twinInfo);
    program.link(program->info, writtenInfo);
    return program;
  }

private:
  bool isForGpu() const { return manifest.target != Manifest::Target::Cpu; }

  Address function(const Manifest::Function *source) {
    if (!source)
      return nullptr;
    return functions.emplace_back(describe(isForGpu() ? withLoggedResults(*source) : *source));
  }

  std::vector<Record<abi::Kernel>> cpuKernels(const Manifest::Function &source) {
    std::vector<Record<abi::Kernel>> kernels(source.kernels.size());
    for (auto [kernel, record] : llvm::zip(source.kernels, kernels)) {
      record.link(record->entry, object.import(kernel.symbol));
      record->tasks = kernel.tasks;
    }
    return kernels;
  }

  /// Also adds them to `kernelInfos`.
  std::vector<Record<abi::Bucket>> buckets(const Manifest::Function &function) {
    std::vector<Record<abi::Bucket>> records(function.buckets.size());
    for (auto [number, bucket, record] : llvm::enumerate(function.buckets, records)) {
      record->source = bucket.source;
      record->target = bucket.target;
      record->bytes = llvm::sum_of(bucket.bytes);
      object.link(record, record->parts, bucket.bytes);
      const Manifest::Kernel listed{.symbol = "all_reduce" + std::to_string(number),
                                    .nodes = bucket.nodes,
                                    .tasks = 0,
                                    .bytes = record->bytes,
                                    .arguments = {}};
      kernelInfos.push_back(kernelInfo(listed, function.kind));
    }
    return records;
  }

  /// Also adds its kernels to `kernelInfos`.
  Address describe(const Manifest::Function &source) {
    Record<abi::Function> function;
    function->batch = source.batch;
    function->commitPoint = source.commitPoint;
    function->firstKernel = kernelInfos.size();
    object.link(function, function->inputs, source.inputs);
    if (!source.wholeBatches.empty())
      function.link(function->wholeBatches, object.text(source.wholeBatches));

    if (isForGpu())
      function.link(function->routine, gpu.routine(source));
    else
      object.link(function, function->kernels, cpuKernels(source));
    for (const Manifest::Kernel &kernel : source.kernels)
      kernelInfos.push_back(kernelInfo(kernel, source.kind));
    object.link(function, function->buckets, buckets(source));
    std::vector<Record<abi::Exchange>> exchanges(source.exchanges.size());
    for (auto [exchange, record] : llvm::zip(source.exchanges, exchanges)) {
      record->kernel = exchange.kernel;
      record->action = exchange.action;
      record->bucket = exchange.bucket;
    }
    object.link(function, function->exchanges, exchanges);

    std::vector<Record<abi::Fault>> faults;
    for (const Manifest::Result &result : resultsOf(source, ResultRole::Fault)) {
      Record<abi::Fault> &fault = faults.emplace_back();
      fault.link(fault->message, object.text(result.name));
      fault->offset = result.offset;
    }
    object.link(function, function->faults, faults);

    const bool measures = source.kind == mlir::tiny::FunctionKind::Moments;
    object.link(function, function->loss, offsetsOf(source, ResultRole::Loss));
    object.link(function, function->metrics, offsetsOf(source, ResultRole::Metric));
    object.link(function, function->rates, offsetsOf(source, ResultRole::Rate));
    object.link(function, function->outputs,
                offsetsOf(source, measures ? ResultRole::Moments : ResultRole::Output));
    return object.add(function);
  }

  std::vector<Record<abi::Whitening>> whitenings() {
    std::vector<Record<abi::Whitening>> whitenings;
    for (const Manifest::Function &moments : manifest.functions) {
      if (moments.kind != mlir::tiny::FunctionKind::Moments)
        continue;
      const std::string &name = resultsOf(moments, ResultRole::Moments).begin()->name;
      const auto weight = llvm::find_if(
          manifest.state, [&](const Manifest::State &state) { return state.name == name; });
      Record<abi::Whitening> &whitening = whitenings.emplace_back();
      whitening.link(whitening->moments, function(&moments));
      whitening->weight = weight - manifest.state.begin();
      whitening->eps = *weight->whiteningEps;
    }
    return whitenings;
  }

  std::vector<Record<abi::Placement>> placements() {
    std::vector<Record<abi::Placement>> placements(manifest.state.size());
    for (auto [i, state, placement] : llvm::enumerate(manifest.state, placements)) {
      placement->extent = {state.offset, interface.stateExtents[i]};
      placement.link(placement->strides, object.array(state.strides));
      placement->backupOffset = interface.backupOffsets[i];
    }
    return placements;
  }

  Address kernelInfo(const Manifest::Kernel &kernel, mlir::tiny::FunctionKind kind) {
    Record<tinyc_kernel> info;
    info->size = sizeof(tinyc_kernel);
    info.link(info->name, object.text(kernel.symbol));
    info.link(info->function, object.text(stringifyFunctionKind(kind)));
    info.link(info->nodes, object.text(kernel.nodes));
    info->tasks = kernel.tasks;
    info->flops = kernel.flops;
    info->bytes = kernel.bytes;
    return object.add(info);
  }

  Address tensorInfo(const Interface::Tensor &tensor, tinyc_role role) {
    Record<tinyc_tensor> info;
    info->size = sizeof(tinyc_tensor);
    info.link(info->name, object.text(tensor.name));
    info->role = role;
    info->dtype = dtypeOf(tensor);
    info->rank = tensor.shape.size();
    info.link(info->shape, object.array(tensor.shape));
    info->bytes = denseBytes(tensor);
    info->per_row = tensor.perRow;
    info->uses = tensor.uses;
    return object.add(info);
  }

  Address info(llvm::StringRef archs, Address distributed) {
    Record<tinyc_info> info;
    info->size = sizeof(tinyc_info);
    info.link(info->name, object.text(manifest.name));
    info.link(info->compiler_version, object.text(TINYC_VERSION));
    info.link(info->target, object.text(nameOf(manifest.target)));
    info.link(info->arch, object.text(manifest.arch));
    info.link(info->archs, object.text(archs));

    const auto list = [&](int64_t &count, auto &field, const auto &items, auto describe) {
      count = items.size();
      info.link(field, object.array(llvm::to_vector(llvm::map_range(items, describe))));
    };
    list(info->input_count, info->inputs, interface.inputs,
         [&](const Interface::Tensor &input) { return tensorInfo(input, TINYC_INPUT); });
    list(info->output_count, info->outputs, interface.outputs,
         [&](const Interface::Tensor &output) { return tensorInfo(output, TINYC_OUTPUT); });
    list(info->state_count, info->state, manifest.state,
         [&](const Manifest::State &state) { return tensorInfo({state}, roleOf(state.kind)); });
    list(info->metric_count, info->metrics, interface.metrics,
         [&](const std::string &metric) { return object.text(metric); });
    info->kernel_count = kernelInfos.size();
    info.link(info->kernels, object.array(kernelInfos));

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
        allReduceBytesOf(interface.step) * manifest.accumulate + allReduceBytesOf(interface.update);
    info.link(info->distributed, distributed);
    return object.add(info);
  }

  DataObject &object;
  const Program &compiled;
  const Manifest &manifest;
  const Interface interface;
  GpuWriter gpu;
  std::vector<Address> functions, kernelInfos;
  Address writtenInfo = nullptr;
};

} // namespace

std::string emitDescriptor(llvm::ArrayRef<Program> programs,
                           llvm::ArrayRef<std::string> entrySymbols) {
  std::vector<const Program *> sorted;
  std::vector<std::string> archs;
  for (const Program &program : programs) {
    sorted.push_back(&program);
    archs.push_back(program.manifest.arch);
  }
  llvm::stable_sort(sorted, [](const Program *left, const Program *right) {
    return left->manifest.archLevel > right->manifest.archLevel;
  });

  DataObject object;
  std::vector<Record<abi::Program>> records;
  records.reserve(sorted.size());
  for (const Program *program : sorted)
    records.push_back(
        ProgramWriter(object, *program, /*distributed=*/false).write(llvm::join(archs, ",")));

  Record<abi::Library> library;
  library->size = sizeof(tinyc_model);
  library->abi_version = TINYC_ABI_VERSION;
  library.link(library->api, object.import(abi::apiSymbol));
  object.link(library, library->programs, records);
  for (const std::string &symbol : entrySymbols)
    object.exportGetter(symbol, object.add(library));
  return object.emit();
}

} // namespace tinyc::compiler
