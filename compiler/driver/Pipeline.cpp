#include "compiler/driver/Pipeline.h"

#include "compiler/targets/gpu/Passes.h"

#include "mlir/Pass/PassRegistry.h"

namespace tinyc::compiler {
namespace {

struct Stage {
  using OnModule = LogicalResult (*)(ModuleOp, const Settings &);
  using OnFunction = LogicalResult (*)(tiny::FunctionOp, const Settings &);
  enum Need { Required, Optimization };
  enum Machines { All, Cpu, Gpu };

  StringLiteral flag;
  std::variant<OnModule, OnFunction> run;
  Need need;
  StringLiteral summary;
  Machines machines = All;
};

// clang-format off
const Stage pipeline[] = {
  {"derive-functions",       deriveFunctions,       Stage::Required,     "Split evaluation by its results"},
  {"fold-constants",         foldConstants,         Stage::Required,     "Simplify index and mask arithmetic"},
  {"expand-effects",         expandEffects,         Stage::Required,     "Turn tracks and checks into writes and faults"},
  {"raise-attention",        raiseAttention,        Stage::Optimization, "Recognise attention that is written out"},
  {"expand-short-attention", expandShortAttention,  Stage::Required,     "Rewrite short attention with a softmax"},
  {"apply-winograd",         applyWinograd,         Stage::Optimization, "Rewrite convolutions by Winograd's method", Stage::Cpu},
  {"distribute-step",        distributeStep,        Stage::Required,     "Add a step for several ranks"},
  {"pool-reports",           poolReports,           Stage::Required,     "Report several batches as one"},
  {"weigh-counted-means",    weighCountedMeans,     Stage::Required,     "Divide by the targets of the whole step"},
  {"count-hidden-nans",      countHiddenNans,       Stage::Required,     "Count the NaNs that became classes"},
  {"mask-short-batches",     maskShortBatches,      Stage::Required,     "Keep missing rows out of reductions"},
  {"hoist-slices",           hoistSlices,           Stage::Optimization, "Compute only the slices that are read"},
  {"differentiate",          differentiate,         Stage::Required,     "Expand gradients in reverse mode"},
  {"chunk-logits",           chunkLogits,           Stage::Optimization, "Keep a large vocabulary's scores out of memory", Stage::Cpu},
  {"expand-optimizers",      expandOptimizers,      Stage::Required,     "Turn update rules into state and writes"},
  {"average-over-ranks",     averageOverRanks,      Stage::Required,     "Average what could differ between ranks"},
  {"sparsify-updates",       sparsifyUpdates,       Stage::Optimization, "Update only the entries that were looked up"},
  {"sample-rows",            sampleRows,            Stage::Required,     "Fetch each batch from the bound rows"},
  {"expand-long-attention",  expandLongAttention,   Stage::Required,     "Rewrite long attention as flash attention"},
  {"expand-sorts",           expandSorts,           Stage::Required,     "Rewrite sorts as comparisons"},
  {"outline-loops",          outlineLoops,          Stage::Required,     "Make a function of each loop's body"},
  {"simplify-graph",         simplifyGraph,         Stage::Required,     "Rewrite composite ops as primitives"},
  {"normalize-contractions", normalizeContractions, Stage::Required,     "Split transposed convolutions into phases"},
  {"lower-to-nests",         lowerToNests,          Stage::Required,     "Give each op a loop nest"},
  {"unroll-reductions",      unrollReductions,      Stage::Optimization, "Make short reductions elementwise"},
  {"inline-producers",       inlineProducers,       Stage::Optimization, "Compute elementwise nests where they are read"},
  {"refine-loops",           refineLoops,           Stage::Optimization, "Split loops to remove divisions"},
  {"recompute-scores",       recomputeScores,       Stage::Optimization, "Recompute attention's scores in the backward pass", Stage::Cpu},
  {"merge-nests",            mergeNests,            Stage::Optimization, "Merge epilogues and sibling reductions"},
  {"refine-loops",           refineLoops,           Stage::Optimization, "Split loops to remove divisions"},
  {"rematerialize",          rematerialize,         Stage::Optimization, "Recompute cheap tensors in the backward pass"},
  {"assign-layouts",         assignLayouts,         Stage::Optimization, "Order each tensor's axes"},
  {"widen-inner-loops",      widenInnerLoops,       Stage::Optimization, "Let short innermost loops coalesce", Stage::Cpu},
  {"tile-scores",            tileScores,            Stage::Optimization, "Keep attention's scores out of memory", Stage::Cpu},
  {"group-nests",            groupNests,            Stage::Optimization, "Take a few rows through several nests", Stage::Cpu},
  {"choose-storage",         chooseStorage,         Stage::Required,     "Keep activations in bf16"},
  {"pad-strides",            padStrides,            Stage::Optimization, "Spread rows over the cache's sets", Stage::Cpu},
  {"partition-weights",      partitionWeights,      Stage::Optimization, "Keep a small model's weights in their threads' caches", Stage::Cpu},
  {"split-reductions",       splitReductions,       Stage::Required,     "Cut long reductions into parts", Stage::Cpu},
  {"round-factors",          gpu::roundFactors,     Stage::Optimization, "Round a product's factors once", Stage::Gpu},
  {"pool-sums",              gpu::poolSums,         Stage::Optimization, "Sum a product's rows in its epilogue", Stage::Gpu},
  {"fuse-rows",              gpu::fuseRows,         Stage::Optimization, "Make one kernel of a norm or a softmax", Stage::Gpu},
  {"split-gpu-reductions",   gpu::splitReductions,  Stage::Required,     "Cut reductions into parts for a GPU", Stage::Gpu},
  {"coalesce-loops",         coalesceLoops,         Stage::Optimization, "Join loops that walk memory as one"},
  {"recompute-blocks",       recomputeBlocks,       Stage::Required,     "Recompute marked blocks in the backward pass"},
  {"order-kernels",          orderKernels,          Stage::Required,     "Free memory early and write state late"},
  {"bucket-all-reduces",     bucketAllReduces,      Stage::Required,     "Overlap all-reduces with the backward pass"},
  {"schedule-nests",         scheduleNests,         Stage::Required,     "Pick tasks, blocks and register tiles", Stage::Cpu},
  {"pack-panels",            packPanels,            Stage::Optimization, "Pack a panel once for all its tiles", Stage::Cpu},
  {"schedule-gpu-nests",     gpu::scheduleNests,    Stage::Required,     "Pick workgroups, teams and tiles", Stage::Gpu},
  {"form-waves",             gpu::formWaves,        Stage::Optimization, "Run independent kernels beside each other", Stage::Gpu},
  {"plan-memory",            planMemory,            Stage::Required,     "Give every tensor its place"},
};
// clang-format on

class StagePass : public PassWrapper<StagePass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StagePass)

  StagePass(const Stage &stage, std::function<Settings()> settings)
      : stage(stage), settings(std::move(settings)) {}

  StringRef getName() const override { return stage.flag; }
  StringRef getArgument() const override { return stage.flag; }
  StringRef getDescription() const override { return stage.summary; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<tiny::TinyDialect, kernel::KernelDialect>();
  }

  void runOnOperation() override {
    const Settings current = settings();
    if (const auto *run = std::get_if<Stage::OnModule>(&stage.run)) {
      if (failed((*run)(getOperation(), current)))
        signalPassFailure();
      return;
    }
    for (auto function : getOperation().getOps<tiny::FunctionOp>())
      if (failed(std::get<Stage::OnFunction>(stage.run)(function, current)))
        return signalPassFailure();
  }

private:
  const Stage &stage;
  std::function<Settings()> settings;
};

} // namespace

void buildPipeline(OpPassManager &manager, const Settings &settings) {
  const Stage::Machines other = settings.machine.isGpu() ? Stage::Cpu : Stage::Gpu;
  for (const Stage &stage : pipeline)
    if (stage.machines != other && (settings.optimize || stage.need == Stage::Required))
      manager.addPass(std::make_unique<StagePass>(stage, [settings] { return settings; }));
}

void registerPasses(Settings (*settings)()) {
  for (const Stage &stage : pipeline)
    registerPass([&stage, settings] { return std::make_unique<StagePass>(stage, settings); });
  PassPipelineRegistration<>("compile", "Run every pass, in order",
                             [=](OpPassManager &manager) { buildPipeline(manager, settings()); });
}

} // namespace tinyc::compiler
