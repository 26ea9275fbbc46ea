#include "compiler/targets/vulkan/Convert.h"

#include "compiler/targets/common/Math.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"

namespace tinyc::compiler::vulkan {
namespace {

using gpu::Builder;

spirv::VerCapExtAttr requirementsOf(Operation *code) {
  using enum spirv::Capability;
  SmallVector<spirv::Capability> needed = {Shader,
                                           Int64,
                                           PhysicalStorageBufferAddresses,
                                           GroupNonUniform,
                                           GroupNonUniformShuffle,
                                           SignedZeroInfNanPreserve};
  auto findBytes = [](Operation *op) {
    auto isByte = [](Type type) { return getElementTypeOrSelf(type).isInteger(8); };
    return llvm::any_of(op->getResultTypes(), isByte) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  };
  if (code->walk(findBytes).wasInterrupted())
    needed.append({Int8, StorageBuffer8BitAccess});
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_5, needed, ArrayRef<spirv::Extension>(),
                                   code->getContext());
}

/// SPIR-V does not order booleans.
template <typename From, typename To>
LogicalResult replaceOnBooleans(From op, PatternRewriter &rewriter) {
  if (!op.getType().isInteger(1))
    return failure();
  rewriter.replaceOpWithNewOp<To>(op, op.getLhs(), op.getRhs());
  return success();
}

/// Joins a word with its sign. Mesa 22 miscompiles signed comparisons of an `OpSConvert`'s result.
LogicalResult extendByHalves(arith::ExtSIOp op, PatternRewriter &rewriter) {
  Type word = op.getIn().getType();
  if (!word.isInteger(32))
    return failure();
  const Location at = op.getLoc();
  Value shift = spirv::ConstantOp::create(rewriter, at, word, rewriter.getI32IntegerAttr(31));
  Value sign = spirv::ShiftRightArithmeticOp::create(rewriter, at, op.getIn(), shift);
  Value halves = spirv::CompositeConstructOp::create(rewriter, at, VectorType::get(2, word),
                                                     ValueRange{op.getIn(), sign});
  rewriter.replaceOpWithNewOp<spirv::BitcastOp>(op, op.getType(), halves);
  return success();
}

template <typename From, typename To>
LogicalResult replaceBy(From op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<To>(op, op->getResultTypes(), op->getOperands());
  return success();
}

/// MLIR's own pattern picks an instruction that shaders lack.
LogicalResult testForNan(arith::CmpFOp op, PatternRewriter &rewriter) {
  if (op.getPredicate() != arith::CmpFPredicate::UNO)
    return failure();
  Value lhs = spirv::IsNanOp::create(rewriter, op.getLoc(), op.getLhs());
  Value rhs = spirv::IsNanOp::create(rewriter, op.getLoc(), op.getRhs());
  rewriter.replaceOpWithNewOp<spirv::LogicalOrOp>(op, lhs, rhs);
  return success();
}

/// Moves the function's body into an entry point that finds its argument in the push constants.
spirv::FuncOp makeEntryPoint(Builder &b, func::FuncOp source) {
  Type block = spirv::StructType::get(b.getI64Type(), /*offsetInfo=*/0U);
  auto constants = spirv::GlobalVariableOp::create(
      b, spirv::PointerType::get(block, spirv::StorageClass::PushConstant), StringRef("table"));
  auto entry = spirv::FuncOp::create(b, source.getName(), b.getFunctionType({}, {}));
  entry.getBody().takeBody(source.getBody());
  source.erase();

  Block &body = entry.front();
  const OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&body);
  Value first = spirv::ConstantOp::create(b, b.getI32Type(), b.getI32IntegerAttr(0));
  Value field = spirv::AccessChainOp::create(b, spirv::AddressOfOp::create(b, constants), first);
  body.getArgument(0).replaceAllUsesWith(spirv::LoadOp::create(b, field));
  body.eraseArgument(0);
  body.back().erase();
  b.setInsertionPointToEnd(&body);
  spirv::ReturnOp::create(b);
  return entry;
}

/// Declares the variables that `entry` refers to, and lists them.
SmallVector<Attribute> declareVariables(spirv::FuncOp entry, int64_t sharedBytes) {
  Builder b(entry.getLoc(), entry);
  SetVector<Attribute> names;
  entry.walk([&](spirv::AddressOfOp use) {
    StringRef name = use.getVariable();
    if (name == sharedName)
      use.getPointer().setType(
          cast<spirv::PointerType>(sharedPointerType(b.getContext(), sharedBytes)));
    if (!names.insert(use.getVariableAttr()))
      return;
    if (std::optional<spirv::BuiltIn> builtIn = spirv::symbolizeBuiltIn(name))
      spirv::GlobalVariableOp::create(b, use.getType(), name, *builtIn);
    else if (name == sharedName)
      spirv::GlobalVariableOp::create(b, use.getType(), name);
  });
  return llvm::to_vector(names);
}

LogicalResult convertBody(spirv::FuncOp entry, spirv::VerCapExtAttr requirements) {
  MLIRContext *context = entry.getContext();
  const SPIRVTypeConverter types(
      spirv::TargetEnvAttr::get(requirements, spirv::getDefaultResourceLimits(context)));
  ScfToSPIRVContext loops;
  RewritePatternSet patterns(context);
  arith::populateArithToSPIRVPatterns(types, patterns);
  populateSCFToSPIRVPatterns(types, loops, patterns);
  populateVectorToSPIRVPatterns(types, patterns);
  patterns.add(replaceBy<math::AbsFOp, spirv::GLFAbsOp>);
  patterns.add(replaceBy<math::FloorOp, spirv::GLFloorOp>);
  patterns.add(replaceBy<math::FmaOp, spirv::GLFmaOp>);
  patterns.add(replaceBy<math::SqrtOp, spirv::GLSqrtOp>);
  const PatternBenefit beforeMlirs = 2;
  patterns.add(testForNan, beforeMlirs);
  patterns.add(extendByHalves, beforeMlirs);
  patterns.add(replaceOnBooleans<arith::MinUIOp, spirv::LogicalAndOp>, beforeMlirs);
  patterns.add(replaceOnBooleans<arith::MaxUIOp, spirv::LogicalOrOp>, beforeMlirs);
  ConversionTarget target(*context);
  target.addLegalDialect<spirv::SPIRVDialect>();
  // Their patterns compete with those of the shader instructions.
  target.addIllegalOp<spirv::CLSMaxOp, spirv::CLSMinOp, spirv::CLUMaxOp, spirv::CLUMinOp,
                      spirv::CLSAbsOp>();
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(entry, target, std::move(patterns), config);
}

} // namespace

FailureOr<spirv::ModuleOp> convertToSpirv(gpu::Kernel &kernel) {
  if (failed(expandMath(*kernel.module, Arithmetic::Loose)))
    return failure();
  func::FuncOp source = kernel.function();
  Builder b(source.getLoc(), source);
  const spirv::VerCapExtAttr requirements = requirementsOf(source);
  auto module = spirv::ModuleOp::create(b, spirv::AddressingModel::PhysicalStorageBuffer64,
                                        spirv::MemoryModel::GLSL450, requirements);
  b.setInsertionPointToEnd(module.getBody());
  spirv::FuncOp entry = makeEntryPoint(b, source);
  spirv::EntryPointOp::create(b, spirv::ExecutionModel::GLCompute, entry,
                              declareVariables(entry, kernel.sharedBytes));
  spirv::ExecutionModeOp::create(b, entry, spirv::ExecutionMode::LocalSize,
                                 {static_cast<int32_t>(kernel.threads), 1, 1});
  // Left to itself, a driver may assume that numbers are finite, and may reorder arithmetic.
  spirv::ExecutionModeOp::create(b, entry, spirv::ExecutionMode::SignedZeroInfNanPreserve, {32});
  if (failed(convertBody(entry, requirements)))
    return failure();
  entry.walk([&](Operation *op) {
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp, spirv::GLFmaOp>(op))
      op->setAttr("no_contraction", b.getUnitAttr());
  });
  return module;
}

} // namespace tinyc::compiler::vulkan
