#include "compiler/targets/vulkan/Target.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"

using namespace mlir::spirv;

namespace tinyc::compiler::vulkan {
namespace {

using gpu::Builder;

/// SPIR-V cannot view workgroup memory as two types, so it is an array of the widest access.
constexpr int64_t sharedLanes = 4;

Value loadBuiltIn(Builder &b, BuiltIn builtIn, Type type) {
  Type pointer = PointerType::get(type, StorageClass::Input);
  return LoadOp::create(b, AddressOfOp::create(b, pointer, stringifyBuiltIn(builtIn)).getResult());
}

Value pointerTo(Builder &b, Type type, Value address) {
  return ConvertUToPtrOp::create(b, PointerType::get(type, StorageClass::PhysicalStorageBuffer),
                                 address);
}

MemoryAccessAttr aligned(Builder &b) { return b.getAttr<MemoryAccessAttr>(MemoryAccess::Aligned); }

IntegerAttr sizeOf(Builder &b, Type type) {
  return b.getI32IntegerAttr(static_cast<int32_t>(Builder::bytesOf(type)));
}

/// To the whole vector that holds `word`, or else to the one that is `lane` after `word`.
Value sharedPointer(Builder &b, Value word, std::optional<int64_t> lane) {
  // The array gets its length once the kernel is complete.
  Value array = AddressOfOp::create(b, sharedPointerType(b.getContext(), 1), sharedName);
  Values indices = {arith::ShRUIOp::create(b, word, b.i32(llvm::Log2_64(sharedLanes)))};
  if (lane) {
    Value first = arith::AndIOp::create(b, word, b.i32(sharedLanes - 1));
    indices.push_back(b.createOrFold<arith::AddIOp>(first, b.i32(*lane)));
  }
  return AccessChainOp::create(b, array, indices);
}

class VulkanTarget : public gpu::Target {
public:
  int64_t widestGrid() const override { return 65535; }

  /// Vulkan does not say how local indices fall into subgroups, so threads go by their subgroup.
  Value thread(Builder &b, int64_t threads) const override {
    if (threads == 1)
      return b.i32(0);
    Value subgroup = loadBuiltIn(b, BuiltIn::SubgroupId, b.getI32Type());
    Value first = arith::MulIOp::create(b, subgroup, subgroupSize(b, threads));
    return arith::AddIOp::create(
        b, first, loadBuiltIn(b, BuiltIn::SubgroupLocalInvocationId, b.getI32Type()));
  }

  Value workgroup(Builder &b, unsigned axis) const override {
    return b.unpack(loadBuiltIn(b, BuiltIn::WorkgroupId, VectorType::get(3, b.getI32Type())))[axis];
  }

  /// The built-in `SubgroupSize` may be more than a driver really uses.
  Value subgroupSize(Builder &b, int64_t threads) const override {
    Value subgroups = loadBuiltIn(b, BuiltIn::NumSubgroups, b.getI32Type());
    return arith::DivUIOp::create(b, b.i32(threads), subgroups);
  }

  Value load(Builder &b, Type type, Value address) const override {
    return LoadOp::create(b, pointerTo(b, type, address), aligned(b), sizeOf(b, type));
  }

  void store(Builder &b, Value value, Value address) const override {
    Type type = value.getType();
    StoreOp::create(b, pointerTo(b, type, address), value, aligned(b), sizeOf(b, type));
  }

  Value loadShared(Builder &b, int64_t lanes, Value word) const override {
    if (lanes == sharedLanes)
      return LoadOp::create(b, sharedPointer(b, word, std::nullopt));
    return b.pack(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> Value {
      return LoadOp::create(b, sharedPointer(b, word, lane));
    }));
  }

  void storeShared(Builder &b, Value value, Value word) const override {
    if (auto type = dyn_cast<VectorType>(value.getType());
        type && type.getDimSize(0) == sharedLanes) {
      StoreOp::create(b, sharedPointer(b, word, std::nullopt), value);
      return;
    }
    for (auto [lane, scalar] : llvm::enumerate(b.unpack(value)))
      StoreOp::create(b, sharedPointer(b, word, lane), scalar);
  }

  void barrier(Builder &b) const override {
    ControlBarrierOp::create(b, Scope::Workgroup, Scope::Workgroup,
                             MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory);
  }

  Value shuffleXor(Builder &b, Value value, int64_t distance) const override {
    return GroupNonUniformShuffleXorOp::create(b, Scope::Subgroup, value, b.i32(distance));
  }
};

} // namespace

Type sharedPointerType(MLIRContext *context, int64_t bytes) {
  const unsigned length = llvm::divideCeil(bytes, sharedLanes * sizeof(float));
  return PointerType::get(
      ArrayType::get(VectorType::get(sharedLanes, Float32Type::get(context)), length),
      StorageClass::Workgroup);
}

std::unique_ptr<gpu::Target> makeTarget(MLIRContext &context) {
  context.loadDialect<SPIRVDialect>();
  return std::make_unique<VulkanTarget>();
}

} // namespace tinyc::compiler::vulkan
