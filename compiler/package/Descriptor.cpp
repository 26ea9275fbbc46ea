#include "compiler/package/Descriptor.h"

#include "compiler/package/DataObject.h"
#include "compiler/package/Formula.h"
#include "compiler/package/GpuWriter.h"
#include "compiler/package/InfoWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using mlir::tiny::ResultRole;

namespace tinyc::compiler {
namespace {

std::vector<int64_t> offsetsOf(const Manifest::Function &function, ResultRole role) {
  std::vector<int64_t> offsets;
  for (const Manifest::Result &result : resultsOf(function, role))
    offsets.push_back(result.offset);
  return offsets;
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

int64_t stateLayoutOf(const Manifest &manifest, const Interface &interface) {
  std::string text = std::to_string(interface.stateBytes);
  for (auto [state, backup] : llvm::zip(manifest.state, interface.backupOffsets)) {
    text += '\0' + state.name;
    for (const int64_t number : llvm::concat<const int64_t>(
             std::array<const int64_t, 5>{state.dtype, state.isBf16, state.space, state.offset,
                                          backup},
             state.shape, state.strides))
      text += ' ' + std::to_string(number);
  }
  return static_cast<int64_t>(llvm::xxh3_64bits(text));
}

/// Describes the model as compiled for one architecture, in one process or on several ranks.
class ProgramWriter {
public:
  ProgramWriter(DataObject &object, const Program &compiled, bool distributed)
      : object(object), compiled(compiled), manifest(compiled.manifest),
        interface(manifest, distributed), gpu(object, manifest), info(object, manifest, interface) {
  }

  Record<abi::Program> write(llvm::StringRef archs) {
    Record<abi::Program> program;
    Address twinInfo = nullptr;
    if (Interface(manifest, /*distributed=*/true).step != interface.step) {
      ProgramWriter twin(object, compiled, /*distributed=*/true);
      program.link(program->distributed, object.add(twin.write(archs)));
      twinInfo = twin.writtenInfo;
    }
    program->fingerprint = fingerprintOf(compiled);
    program->stateLayout = stateLayoutOf(manifest, interface);
    program->archLevel = manifest.archLevel;
    program.link(program->init, function(interface.init));
    program.link(program->count, function(interface.count));
    program.link(program->step, function(interface.step));
    program.link(program->update, function(interface.update));
    program.link(program->evaluate, function(interface.evaluate));
    program.link(program->predict, function(interface.predict));
    object.link(program, program->whitenings, whitenings());
    object.link(program, program->placements, placements());
    program.link(
        program->constants,
        object.bytes({manifest.constants.data(), manifest.constants.size()}, abi::alignment));
    program->frozen.count = std::ssize(manifest.frozen);
    program.link(program->frozen.items,
                 object.bytes({manifest.frozen.data(), manifest.frozen.size()}, abi::alignment));
    program->stateBytes = interface.stateBytes;
    program->workspaceBytes = interface.workspaceBytes;
    program->scratchBytesPerThread = interface.scratchBytesPerThread;
    program.link(program->backend,
                 object.import("tinyc_" + std::string(nameOf(manifest.target)) + "_backend"));
    if (isForGpu())
      program.link(program->gpu, gpu.program(functions));
    writtenInfo = info.write(archs, twinInfo);
    program.link(program->info, writtenInfo);
    return program;
  }

private:
  bool isForGpu() const { return manifest.target != Target::Cpu; }

  Address function(const Manifest::Function *source) {
    if (!source)
      return nullptr;
    return functions.emplace_back(describe(isForGpu() ? withLoggedResults(*source) : *source));
  }

  std::vector<Record<abi::Kernel>> cpuKernels(const Manifest::Function &source) {
    std::vector<Record<abi::Kernel>> kernels(source.kernels.size());
    for (auto [kernel, record] : llvm::zip(source.kernels, kernels)) {
      record.link(record->entry, object.importKernel(kernel.symbol));
      record->tasks = kernel.tasks;
      record->loop = kernel.loop;
    }
    return kernels;
  }

  /// Also adds them to `info`.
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
      info.addKernel(listed, function.kind);
    }
    return records;
  }

  /// Also adds its kernels to `info`.
  Address describe(const Manifest::Function &source) {
    Record<abi::Function> function;
    function->batch = source.batch;
    function->commitPoint = source.commitPoint;
    function->firstKernel = info.kernelCount();
    object.link(function, function->inputs, source.inputs);
    if (!source.wholeBatches.empty())
      function.link(function->wholeBatches, object.text(source.wholeBatches));

    if (isForGpu())
      function.link(function->routine, gpu.routine(source));
    else
      object.link(function, function->kernels, cpuKernels(source));
    for (const Manifest::Kernel &kernel : source.kernels)
      info.addKernel(kernel, source.kind);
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
    object.link(function, function->hiddenNans, offsetsOf(source, ResultRole::HiddenNans));
    const Formula formula(source);
    object.link(function, function->formula, formula.terms);
    object.link(function, function->reported, formula.reported);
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
      object.link(placement, placement->aliases,
                  llvm::map_to_vector(state.aliases,
                                      [&](const std::string &name) { return object.text(name); }));
      placement->isBf16 = state.isBf16;
      placement->isTrained = state.isTrained;
      placement->space = state.space;
      placement->isRequired = state.isRequired;
      if (!state.initial.empty())
        placement.link(placement->initial, object.bytes(state.initial, alignof(int64_t)));
    }
    return placements;
  }

  DataObject &object;
  const Program &compiled;
  const Manifest &manifest;
  const Interface interface;
  GpuWriter gpu;
  InfoWriter info;
  std::vector<Address> functions;
  Address writtenInfo = nullptr;
};

Address addVariant(DataObject &object, llvm::ArrayRef<Program> programs, int64_t variant) {
  std::vector<const Program *> sorted;
  std::vector<std::string> archs;
  for (const Program &program : programs)
    if (program.variant == variant) {
      sorted.push_back(&program);
      archs.push_back(program.manifest.arch);
    }
  if (sorted.empty())
    return nullptr;
  llvm::stable_sort(sorted, [](const Program *left, const Program *right) {
    return left->manifest.archLevel > right->manifest.archLevel;
  });

  std::vector<Record<abi::Program>> records;
  records.reserve(sorted.size());
  for (const Program *program : sorted)
    records.push_back(
        ProgramWriter(object, *program, /*distributed=*/false).write(llvm::join(archs, ",")));

  Record<abi::Library> library;
  library->size = object.sizeOf<tinyc_model>();
  library->abi_version = TINYC_ABI_VERSION;
  library.link(library->api, object.import(abi::apiSymbol));
  object.link(library, library->programs, records);
  library.link(library->next_variant, addVariant(object, programs, variant + 1));
  return object.add(library);
}

} // namespace

std::string emitDescriptor(llvm::ArrayRef<Program> programs,
                           llvm::ArrayRef<std::string> entrySymbols) {
  DataObject object(platformOf(programs.front().manifest));
  const Address model = addVariant(object, programs, 0);
  for (const std::string &symbol : entrySymbols)
    object.exportGetter(symbol, model);
  return object.emit();
}

} // namespace tinyc::compiler
