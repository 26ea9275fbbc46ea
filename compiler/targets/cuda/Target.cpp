#include "compiler/targets/cuda/Target.h"

#include "compiler/targets/cuda/TensorCores.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <numbers>

namespace tinyc::compiler::cuda {
namespace {

using gpu::Builder;

Type pointerInto(Builder &b, NVVM::NVVMMemorySpace space) {
  return LLVM::LLVMPointerType::get(b.getContext(), llvm::to_underlying(space));
}

Value globalPointer(Builder &b, Value address) {
  return LLVM::IntToPtrOp::create(b, pointerInto(b, NVVM::NVVMMemorySpace::Global), address);
}

class CudaTarget : public gpu::Target {
public:
  int64_t widestGrid() const override { return std::numeric_limits<int32_t>::max(); }

  Value thread(Builder &b, int64_t threads) const override {
    return NVVM::ThreadIdXOp::create(b, b.getI32Type(),
                                     LLVM::ConstantRangeAttr::get(b.getContext(), 32, 0, threads));
  }

  Value workgroup(Builder &b, unsigned axis) const override {
    return axis == 0 ? Value(NVVM::BlockIdXOp::create(b, b.getI32Type()))
                     : NVVM::BlockIdYOp::create(b, b.getI32Type());
  }

  Value subgroupSize(Builder &b, int64_t threads) const override {
    return b.i32(std::min(threads, warpSize));
  }

  /// Accesses state their full size as their alignment, or LLVM would split vectors.
  Value load(Builder &b, Type type, Value address) const override {
    return LLVM::LoadOp::create(b, type, globalPointer(b, address), Builder::bytesOf(type));
  }

  void store(Builder &b, Value value, Value address) const override {
    LLVM::StoreOp::create(b, value, globalPointer(b, address), Builder::bytesOf(value.getType()));
  }

  Value loadShared(Builder &b, int64_t lanes, Value word) const override {
    const Type type = Builder::withLanes(b.getF32Type(), lanes);
    return LLVM::LoadOp::create(b, type, sharedPointer(b, word), Builder::bytesOf(type));
  }

  void storeShared(Builder &b, Value value, Value word) const override {
    LLVM::StoreOp::create(b, value, sharedPointer(b, word), Builder::bytesOf(value.getType()));
  }

  void barrier(Builder &b) const override { NVVM::Barrier0Op::create(b); }

  Value shuffleXor(Builder &b, Value value, int64_t distance) const override {
    Value wholeWarp = b.i32(-1), lastLane = b.i32(warpSize - 1);
    return NVVM::ShflOp::create(b, value.getType(), wholeWarp, value, b.i32(distance), lastLane,
                                NVVM::ShflKind::bfly, UnitAttr());
  }

  bool hasAsyncCopy() const override { return true; }

  /// Copies of 16 bytes pass L1 by. Smaller ones share their sectors, so they go through it.
  void copyAsync(Builder &b, Value word, Value address, int64_t words, Value mask) const override {
    using enum NVVM::LoadCacheModifierKind;
    const int64_t bytes = 4 * words;
    Value destination = sharedPointer(b, word), source = globalPointer(b, address), bytesRead;
    if (mask)
      bytesRead =
          arith::MulIOp::create(b, arith::ExtUIOp::create(b, b.getI32Type(), mask), b.i32(bytes));
    NVVM::CpAsyncOp::create(b, destination, source, bytes, bytes == 16 ? CG : CA, bytesRead);
  }

  void commitCopies(Builder &b) const override { NVVM::CpAsyncCommitGroupOp::create(b); }

  void awaitCopies(Builder &b, int64_t pending) const override {
    NVVM::CpAsyncWaitGroupOp::create(b, pending);
  }

  Value narrowPair(Builder &b, Value low, Value high) const override {
    Value pair = NVVM::ConvertF32x2ToBF16x2Op::create(b, VectorType::get(2, b.getBF16Type()), high,
                                                      low, Value(), NVVM::FPRoundingMode::RN);
    return LLVM::BitcastOp::create(b, b.getI32Type(), pair);
  }

  Value approximateExp(Builder &b, Value x) const override {
    Value power = arith::MulFOp::create(b, x, b.splat(b.getF32Type(), std::numbers::log2e));
    return LLVM::CallIntrinsicOp::create(b, b.getF32Type(),
                                         b.getStringAttr("llvm.nvvm.ex2.approx.ftz"), power)
        .getResult(0);
  }

  std::unique_ptr<gpu::TileProduct> productFor(const gpu::TileShape &shape) const override {
    return shape.precision == Precision::F32 ? makeFmaProduct(*this, shape)
                                             : makeTensorCoreProduct(*this, shape);
  }
};

} // namespace

Value sharedPointer(Builder &b, Value word) {
  // Named after its kernel, so that the texts of kernels can be joined.
  auto kernel = b.getBlock()->getParent()->getParentOfType<func::FuncOp>();
  const std::string name = (kernel.getName() + "_shared").str();
  auto memory = kernel->getParentOfType<ModuleOp>().lookupSymbol<LLVM::GlobalOp>(name);
  if (!memory) {
    const OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(kernel);
    memory =
        LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), 0), /*isConstant=*/false,
                               LLVM::Linkage::External, name, Attribute(), /*alignment=*/16,
                               llvm::to_underlying(NVVM::NVVMMemorySpace::Shared));
  }
  Value start = LLVM::AddressOfOp::create(b, memory);
  return LLVM::GEPOp::create(b, start.getType(), b.getF32Type(), start, word);
}

std::unique_ptr<gpu::Target> makeTarget(MLIRContext &context) {
  context.loadDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
  return std::make_unique<CudaTarget>();
}

} // namespace tinyc::compiler::cuda
