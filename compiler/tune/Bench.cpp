#include "compiler/tune/Bench.h"

#include "compiler/memory/Places.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/targets/cpu/Backend.h"
#include "compiler/targets/cpu/EmitNest.h"
#include "compiler/tune/Jit.h"
#include "compiler/tune/Rules.h"
#include "runtime/platform/System.h"
#include "runtime/support/Clock.h"
#include "runtime/support/FloatMode.h"

#include <random>

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

/// Floats are quarters from 1/4 to 1: in every function's domain, and with sums and products that
/// are exact in any order. The period is a prime, unlike any stride.
void fill(char *memory, Type tensor, uint64_t seed) {
  constexpr int64_t period = 1021;
  Type element = cast<ShapedType>(tensor).getElementType();
  const int64_t size = elementBytes(tensor), bytes = bytesOf(tensor);
  std::mt19937 random(seed);
  for (int64_t at = 0; at < std::min(bytes, period * size); at += size) {
    const uint64_t number = element.isInteger(1) ? random() % 2 : random() % 4 + 1;
    const uint64_t bits =
        element.isInteger() ? number : std::bit_cast<uint32_t>(number / 4.0F) >> (32 - 8 * size);
    std::memcpy(memory + at, &bits, size);
  }
  for (int64_t done = period * size; done < bytes; done *= 2)
    std::memcpy(memory + done, memory, std::min(done, bytes - done));
}

ArrayRef<float> floatsOf(const std::string &bytes) {
  return {reinterpret_cast<const float *>(bytes.data()), bytes.size() / sizeof(float)};
}

bool areClose(ArrayRef<float> expected, ArrayRef<float> actual) {
  constexpr float tolerance = 1e-5F;
  float scale = 0;
  for (const float value : expected)
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  return llvm::equal(expected, actual, [&](float a, float b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * scale;
  });
}

} // namespace

FailureOr<std::unique_ptr<Bench>> Bench::create(NestOp subject, ArrayRef<NestOp> nests,
                                                const Machine &machine) {
  std::unique_ptr<Bench> bench(new Bench(subject, nests, machine));
  if (failed(bench->allocate()))
    return failure();
  bench->fillTensors();
  return bench;
}

/// The spaces are as large as the model's, but only the pages that the nests touch take memory.
LogicalResult Bench::allocate() {
  auto function = subject->getParentOfType<tiny::FunctionOp>();
  auto module = function->getParentOfType<ModuleOp>();
  const int64_t threads = runtime::availableCores();
  int64_t spillBytes = mostSpillBytes;
  for (NestOp nest : nests)
    spillBytes = std::max(spillBytes, cpu::spillBytesOf(nest, machine));
  scratchBytes = extentOf(function, Space::Scratch) + llvm::alignTo(spillBytes, abi::alignment);
  const int64_t state = extentOf(module, Space::State),
                workspace = extentOf(function, Space::Workspace),
                constants =
                    std::max(extentOf(function, Space::Constants), extentOf(module, Space::Frozen));

  runtime::Error error;
  if (arena.map(state + workspace + constants + threads * scratchBytes, error) == TINYC_OK) {
    char *start = arena.data();
    spaces = {&control, start, start + state, start + state + workspace, start + state + workspace};
    scratch = start + state + workspace + constants;
    control.totalSteps = control.stepsPerEpoch = 1000;
    control.boundRows = control.validRows = function.getBatch();
    control.rateScale = 1;
    if (pool.start(threads, spaces.data(), scratch, scratchBytes, error) == TINYC_OK)
      return success();
  }
  return emitError(module.getLoc(), "cannot tune: ") << error.message();
}

char *Bench::addressOf(PlaceAttr place, int64_t thread) const {
  const Space space = place.getSpace();
  void *start = space == Space::State       ? spaces[abi::State]
                : space == Space::Workspace ? spaces[abi::Workspace]
                : space == Space::Scratch   ? scratch + thread * scratchBytes
                                            : spaces[abi::Constants];
  return static_cast<char *>(start) + place.getOffset();
}

void Bench::fillTensors() {
  SetVector<Value> tensors;
  for (NestOp nest : nests) {
    tensors.insert_range(nest.getResults());
    tensors.insert_range(operandsOf(nest));
  }
  for (Value tensor : tensors)
    if (PlaceAttr place = placeOf(tensor)) {
      const int64_t copies = place.getSpace() == Space::Scratch ? pool.size() : 1;
      for (int64_t thread = 0; thread < copies; ++thread)
        fill(addressOf(place, thread), tensor.getType(), place.getOffset());
    }
}

/// The code generator knows a tensor by its place alone, so a stand-in with that place will do.
void Bench::copyNests(OpBuilder &b, ScheduleAttr schedule) {
  Block *body = b.getInsertionBlock();
  IRMapping copies;
  for (NestOp nest : nests) {
    b.setInsertionPointToEnd(body);
    if (auto launch = dyn_cast<LaunchOp>(nest->getParentOp())) {
      if (!copies.contains(launch.getBody())) {
        auto copy = LaunchOp::create(b, launch.getLoc(), TypeRange(), launch.getTasks(),
                                     launch.getRounds());
        Block &block = copy.getRegion().emplaceBlock();
        copies.map(launch.getBody(), &block);
        for (BlockArgument argument : launch.getBody()->getArguments())
          copies.map(argument, block.addArgument(argument.getType(), argument.getLoc()));
      }
      b.setInsertionPointToEnd(copies.lookup(launch.getBody()));
    }
    for (Value tensor : operandsOf(nest)) {
      if (!placeOf(tensor)) {
        b.clone(*tensor.getDefiningOp(), copies);
        continue;
      }
      auto standIn =
          UnrealizedConversionCastOp::create(b, tensor.getLoc(), tensor.getType(), ValueRange());
      standIn->setAttr(placeName, placeOf(tensor));
      copies.map(tensor, standIn.getResult(0));
    }
    auto copy = cast<NestOp>(b.clone(*nest, copies));
    if (nest == subject)
      copy.setScheduleAttr(schedule);
    for (Operation *user : nest->getUsers())
      if (isa<tiny::WriteOp>(user))
        b.clone(*user, copies);
  }
}

FailureOr<std::vector<Trial>> Bench::compile(ArrayRef<ScheduleAttr> schedules) {
  auto function = subject->getParentOfType<tiny::FunctionOp>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(subject.getLoc());
  OpBuilder b(module->getBodyRegion());
  b.clone(*modelOf(function));
  for (ScheduleAttr schedule : schedules) {
    b.setInsertionPointToEnd(module->getBody());
    b.createBlock(&b.cloneWithoutRegions(function).getRegion());
    copyNests(b, schedule);
  }

  cpu::Code code = cpu::emitKernels(*module, machine, pool.size());
  FailureOr<std::vector<std::string>> objects = cpu::generate(code, machine, cpu::Format::Object);
  if (failed(objects))
    return failure();
  std::vector<Trial> trials(schedules.size());
  std::vector<std::string> symbols;
  for (auto [trial, copy] : llvm::zip(trials, module->getOps<tiny::FunctionOp>()))
    for (Operation &op : *copy.getBody())
      if (auto found = code.kernels.find(&op); found != code.kernels.end()) {
        symbols.push_back(found->second.symbol);
        trial.kernels.push_back({nullptr, found->second.tasks, isa<LaunchOp>(op)});
      }

  llvm::Expected<LoadedKernels> loaded = loadKernels(*objects, symbols);
  if (!loaded)
    return emitError(subject.getLoc(), "cannot tune: ") << llvm::toString(loaded.takeError());
  ArrayRef<abi::KernelFunction> functions = loaded->functions;
  for (auto [trial, schedule] : llvm::zip(trials, schedules)) {
    trial.schedule = schedule;
    trial.code = loaded->owner;
    for (Trial::Kernel &kernel : trial.kernels)
      kernel.function = functions.consume_front();
  }
  return trials;
}

double Bench::time(const Trial &trial) {
  constexpr int64_t burstNanoseconds = 1'000'000;
  // A launch's tasks are all alike, so a few on each thread stand for the rest.
  const int64_t mostOfLaunch = 4 * pool.size();
  const runtime::FloatMode mode;
  int64_t fastest = INT64_MAX;
  for (int64_t first = runtime::nanoseconds(), now = first; now - first < burstNanoseconds;) {
    for (auto [function, tasks, isLaunch] : trial.kernels)
      pool.run(function, isLaunch ? std::min(tasks, mostOfLaunch) : tasks);
    const int64_t start = std::exchange(now, runtime::nanoseconds());
    fastest = std::min(fastest, now - start);
  }
  return 1e-9 * static_cast<double>(fastest);
}

Bench::Results Bench::resultsOf(const Trial &trial) {
  fillTensors();
  const runtime::FloatMode mode;
  for (auto [function, tasks, isLaunch] : trial.kernels) {
    if (!isLaunch) {
      pool.run(function, tasks);
      continue;
    }
    // On one thread, so that it is known whose scratch holds which results.
    function(spaces.data(), scratch, 0);
    if (tasks > 1)
      function(spaces.data(), scratch, tasks - 1);
  }
  return llvm::map_to_vector(subject.getResults(), [&](Value result) {
    return std::string(addressOf(placeOf(result)), bytesOf(result.getType()));
  });
}

bool Bench::agree(const Results &expected, const Results &actual) {
  return llvm::all_of(subject.getResults(), [&](OpResult result) {
    const std::string &a = expected[result.getResultNumber()],
                      &b = actual[result.getResultNumber()];
    return a == b || (!isElementwise(subject) && tiny::elementOf(result).isF32() &&
                      areClose(floatsOf(a), floatsOf(b)));
  });
}

} // namespace tinyc::compiler::tune
