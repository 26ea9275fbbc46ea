#include "dialects/tiny/Locations.h"

using namespace mlir;
using namespace mlir::tiny;

static constexpr std::array<StringRef, 3> phaseNames = {"forward", "backward", "update"};

/// The outermost mark of a type.
template <typename Mark>
static Mark markOf(Operation *op) {
  auto marked = op->getLoc()->findInstanceOf<FusedLocWith<Mark>>();
  return marked ? marked.getMetadata() : Mark();
}

StringRef tiny::nodeAt(Location location) {
  auto named = location->findInstanceOf<NameLoc>();
  return named ? named.getName().getValue() : "";
}

Location tiny::inPhase(Location location, Phase phase) {
  Builder b(location.getContext());
  return b.getFusedLoc(location, b.getStringAttr(phaseNames[llvm::to_underlying(phase)]));
}

Phase tiny::phaseOf(Operation *op) {
  auto name = markOf<StringAttr>(op);
  return name ? Phase(llvm::find(phaseNames, name.getValue()) - phaseNames.begin())
              : Phase::Forward;
}

Location tiny::inRecomputedBlock(Location location, int64_t block) {
  Builder b(location.getContext());
  return b.getFusedLoc(location, b.getI64IntegerAttr(block));
}

std::optional<int64_t> tiny::recomputedBlockOf(Operation *op) {
  auto block = markOf<IntegerAttr>(op);
  return block ? std::optional(block.getInt()) : std::nullopt;
}

Location tiny::inFullPrecision(Location location) {
  Builder b(location.getContext());
  return b.getFusedLoc(location, b.getUnitAttr());
}

bool tiny::needsFullPrecision(Operation *op) { return static_cast<bool>(markOf<UnitAttr>(op)); }
