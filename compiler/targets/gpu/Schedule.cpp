#include "compiler/targets/gpu/Schedule.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {
namespace {

constexpr std::array<StringLiteral, 3> precisionNames = {"f32", "tf32", "bf16"};

template <typename Kind>
bool readInto(Schedule &schedule, NestOp nest) {
  auto fields = nest->getAttrOfType<DictionaryAttr>(Kind::name);
  if (!fields)
    return false;
  schedule.emplace<Kind>().forFields(llvm::makeVisitor(
      [&](StringRef name, Loops &loops) {
        llvm::append_range(loops, fields.template getAs<DenseI64ArrayAttr>(name).asArrayRef());
      },
      [&](StringRef name, int64_t &number) {
        number = fields.template getAs<IntegerAttr>(name).getInt();
      },
      [&](StringRef name, bool &flag) { flag = fields.template getAs<BoolAttr>(name).getValue(); },
      [&](StringRef name, Precision &precision) {
        const StringRef word = fields.template getAs<StringAttr>(name).getValue();
        precision =
            static_cast<Precision>(llvm::find(precisionNames, word) - precisionNames.begin());
      }));
  return true;
}

} // namespace

/// Lines that are read 16 bytes at a time, eight together, are an odd multiple of 16 bytes apart.
/// In tf32, four lines across the depth are read together, each from a quarter of the banks.
int64_t TileShape::pitchOf(unsigned factor) const {
  const int64_t words = lengthOf(factor) / elementsPerWord();
  if (alongDepth[factor] || isChained || precision == Precision::Bf16)
    return words + 4;
  return precision == Precision::Tf32 ? words + 8 : words;
}

void attach(NestOp nest, Schedule schedule) {
  mlir::Builder b(nest.getContext());
  NamedAttrList fields;
  const auto add = llvm::makeVisitor(
      [&](StringRef name, Loops &loops) { fields.append(name, b.getDenseI64ArrayAttr(loops)); },
      [&](StringRef name, int64_t &number) { fields.append(name, b.getI64IntegerAttr(number)); },
      [&](StringRef name, bool &flag) { fields.append(name, b.getBoolAttr(flag)); },
      [&](StringRef name, Precision &precision) {
        fields.append(name, b.getStringAttr(precisionNames[llvm::to_underlying(precision)]));
      });
  std::visit(
      [&](auto &own) {
        own.forFields(add);
        nest->setAttr(own.name, fields.getDictionary(nest.getContext()));
      },
      schedule);
}

Schedule scheduleOf(NestOp nest) {
  Schedule schedule;
  (void)(readInto<MapReduce>(schedule, nest) || readInto<Scattering>(schedule, nest) ||
         readInto<Tiling>(schedule, nest) || readInto<Streaming>(schedule, nest));
  return schedule;
}

int64_t pointsOf(NestOp nest, ArrayRef<int64_t> loops) {
  const SmallVector<int64_t> extents = nest.getExtents();
  return productOf(llvm::map_to_vector(loops, [&](int64_t loop) { return extents[loop]; }));
}

SmallVector<StoreOp> poolingStoresOf(NestOp nest) {
  return llvm::filter_to_vector(nest.getOps<StoreOp>(), std::mem_fn(&StoreOp::getPoolsAttr));
}

int64_t outputsOf(NestOp nest, const MapReduce &plan) {
  return productOf(nest.getParallel()) / plan.parallelLanes() / plan.rows;
}

std::array<int64_t, 3> tilesOf(NestOp nest, const Tiling &tiling) {
  return {pointsOf(nest, tiling.batch),
          llvm::divideCeilSigned(pointsOf(nest, tiling.rows[0]), tiling.tile.rows[0]),
          llvm::divideCeilSigned(pointsOf(nest, tiling.rows[1]), tiling.tile.rows[1])};
}

} // namespace tinyc::compiler::gpu
