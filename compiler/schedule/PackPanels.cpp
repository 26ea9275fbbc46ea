// A matrix product packs its panel for each task's rows, in each slice of a launch and each turn of
// a loop. One that would be packed that often gets a packed copy, made once in each call:
//
//     w[k, n]  →  copy[batch, n floordiv C, k floordiv T, n mod C, k mod T]
//
// for tiles of C columns, and words of T terms. The layout has no padding, so only sides that are
// whole tiles long qualify.

#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"
#include "compiler/nest/Factors.h"
#include "compiler/nest/MatrixUnit.h"
#include "compiler/nest/Side.h"

using namespace mlir::kernel;
using mlir::tiny::FunctionOp;
using mlir::tiny::RepeatOp;

namespace tinyc::compiler {
namespace {

/// Writing a copy and reading it back costs about as much as this many packings.
constexpr int64_t fewestPackings = 4;

/// A product's panel as whole matrices.
struct WholePanel {
  WholePanel(NestOp product, const Machine &machine)
      : product(product), schedule(product.getScheduleAttr()), unit(machine), variation(product),
        factors(product, *schedule.getVector(), variation),
        load(factors.panel.getDefiningOp<LoadOp>()), extents(product.getExtents()),
        blocks(sizesAt(product, *schedule.getMatrix())) {
    // The loops that are cut down to one point lie outside those that a block walks.
    auto order = [&](LoopSet which) {
      SmallVector<unsigned> loops = Side(product, which, 1).loops;
      for (unsigned loop = extents.size(); loop-- > 0;)
        if (contains(which, loop) && !llvm::is_contained(loops, loop))
          loops.insert(loops.begin(), loop);
      return loops;
    };
    batch = order(parallelLoopsOf(product) & ~factors.rows & ~factors.columns);
    columns = order(factors.columns);
    depth = order(~parallelLoopsOf(product));
  }

  bool hasWholeTiles() {
    return load && !load.getMask() && load.getSymbols().empty() && load->hasOneUse() &&
           extents[columns.back()] % schedule.getLanes() == 0 &&
           extents[depth.back()] % unit.termsPerWord == 0 &&
           Side(product, factors.columns, 1).remainderBy(unit.columns) == 0 &&
           Side(product, ~parallelLoopsOf(product), 1)
                   .remainderBy(unit.wordStep * unit.termsPerWord) == 0;
  }

  /// In one run of the product's kernel.
  int64_t packings() const {
    int64_t count = runsOf(product);
    for (auto [loop, step] : schedule.getTasks())
      count *= contains(factors.rows, loop) ? llvm::divideCeilSigned(extents[loop], step) : 1;
    return count;
  }

  Type packedType() const {
    Builder b(load->getContext());
    return RankedTensorType::get(
        {pointsOf(batch, extents), pointsOf(columns, extents) / unit.columns,
         pointsOf(depth, extents) / unit.termsPerWord, unit.columns, unit.termsPerWord},
        unit.termsPerWord == 1 ? b.getF32Type() : b.getBF16Type());
  }

  /// `at` has a value for each of the product's loops.
  SmallVector<AffineExpr> packedSubscripts(ArrayRef<AffineExpr> at) const {
    auto join = [&](ArrayRef<unsigned> loops) {
      AffineExpr place = getAffineConstantExpr(0, load->getContext());
      for (unsigned loop : loops)
        place = place * extents[loop] + at[loop];
      return place;
    };
    AffineExpr column = join(columns), term = join(depth);
    return {join(batch), column.floorDiv(unit.columns), term.floorDiv(unit.termsPerWord),
            column % unit.columns, term % unit.termsPerWord};
  }

  /// Each task packs one of the product's blocks.
  Value pack(OpBuilder &builder, Value tensor) const {
    const auto loops =
        llvm::to_vector_of<unsigned>(llvm::concat<const unsigned>(batch, columns, depth));
    auto copy =
        NestOp::create(builder, product->getLoc(), packedType(),
                       llvm::map_to_vector(loops, [&](unsigned loop) { return extents[loop]; }),
                       ArrayRef<int64_t>());
    BodyBuilder b(copy);
    SmallVector<AffineExpr> at(extents.size(), b.getAffineConstantExpr(0));
    SmallVector<Level> tasks, levels;
    for (unsigned own = 0; own < loops.size(); ++own) {
      const unsigned loop = loops[own];
      at[loop] = b.getAffineDimExpr(own);
      if (blocks[loop] < extents[loop])
        tasks.push_back({own, blocks[loop]});
      if (blocks[loop] > 1)
        levels.push_back({own, 1});
    }
    const auto source = llvm::map_to_vector(LoadOp(load).getMap().getResults(),
                                            [&](AffineExpr e) { return e.replaceDims(at); });
    b.store(b.load(tensor, source), 0, packedSubscripts(at));
    auto own = [&](unsigned loop) -> unsigned { return llvm::find(loops, loop) - loops.begin(); };
    copy.setScheduleAttr(ScheduleAttr::get(b.getContext(), tasks, levels, own(columns.back()),
                                           schedule.getLanes(), {}, 1, own(*schedule.getPack()),
                                           0));
    return copy.getResult(0);
  }

  void readFrom(Value packed) {
    load.getTensorMutable().set(packed);
    setSubscripts(load, packedSubscripts(BodyBuilder(product).loops()), {});
    product.setScheduleAttr(ScheduleAttr::get(
        product.getContext(), schedule.getTasks(), schedule.getLevels(), schedule.getVector(),
        schedule.getLanes(), {}, 1, {}, schedule.getMatrix()));
  }

  NestOp product;
  ScheduleAttr schedule;
  MatrixUnit unit;
  Variation variation;
  Factors factors;
  LoadOp load;
  SmallVector<int64_t> extents, blocks;
  /// Outermost first.
  SmallVector<unsigned> batch, columns, depth;
};

class Packer {
public:
  Packer(ModuleOp module, const Machine &machine) : symbols(module), machine(machine) {
    module.walk([&](RepeatOp loop) { loops[loop.getBodyFunction()] = loop; });
  }

  void run(FunctionOp function) {
    function.walk([&](NestOp nest) {
      if (!isContraction(nest) || !nest.getScheduleAttr().getMatrix())
        return;
      WholePanel panel(nest, machine);
      if (!panel.hasWholeTiles())
        return;
      Value tensor = panel.load.getTensor();
      RepeatOp loop = loopAround(tensor);
      if (tensor.getParentBlock() == function.getBody() &&
          panel.packings() * (loop ? loop.getCount() : 1) >= fewestPackings)
        panel.readFrom(packBefore(kernelOf(nest), tensor, panel));
    });
  }

private:
  /// The loop that `tensor` is an invariant of, if any.
  RepeatOp loopAround(Value tensor) const {
    auto read = tensor.getDefiningOp<tiny::ReadOp>();
    return read && symbols.lookup<tiny::StateOp>(read.getState()).getKind() ==
                       tiny::StateKind::Invariant
               ? loops.lookup(read->getParentOp())
               : RepeatOp();
  }

  /// An invariant is packed before its loop, and the copy becomes another.
  Value packBefore(Operation *kernel, Value tensor, const WholePanel &panel) {
    OpBuilder b(kernel);
    RepeatOp loop = loopAround(tensor);
    if (!loop)
      return panel.pack(b, tensor);
    FlatSymbolRefAttr name = tensor.getDefiningOp<tiny::ReadOp>().getStateAttr();
    auto variables = llvm::to_vector(loop.getInputVariables());
    Value copy =
        packBefore(loop, loop.getInputs()[llvm::find(variables, name) - variables.begin()], panel);
    OpBuilder declarer(kernel->getParentOp());
    const auto variable = FlatSymbolRefAttr::get(
        symbols.insert(tiny::StateOp::create(declarer, kernel->getLoc(), tiny::StateKind::Invariant,
                                             (name.getValue() + ".packed").str(), copy.getType())));
    variables.push_back(variable);
    loop.getInputsMutable().append(copy);
    loop.setInputVariablesAttr(b.getArrayAttr(variables));
    return tiny::ReadOp::create(b, kernel->getLoc(), copy.getType(), variable);
  }

  SymbolTable symbols;
  const Machine &machine;
  DenseMap<Operation *, RepeatOp> loops;
};

} // namespace

LogicalResult packPanels(ModuleOp module, const Settings &settings) {
  Packer packer(module, settings.machine);
  for (auto function : module.getOps<FunctionOp>())
    packer.run(function);
  return success();
}

} // namespace tinyc::compiler
