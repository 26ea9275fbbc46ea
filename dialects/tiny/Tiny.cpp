#include "dialects/tiny/Tiny.h"

#include "mlir/IR/Matchers.h"

#include <algorithm>

using namespace mlir;
using namespace mlir::tiny;

/// One list of types that stands for both the operands' and the results'.
static ParseResult parseSameTypes(OpAsmParser &parser, SmallVectorImpl<Type> &operands,
                                  SmallVectorImpl<Type> &results) {
  if (parser.parseTypeList(operands))
    return failure();
  results.assign(operands);
  return success();
}

static void printSameTypes(OpAsmPrinter &printer, Operation *, TypeRange operands, TypeRange) {
  llvm::interleaveComma(operands, printer);
}

#include "dialects/tiny/TinyDialect.cpp.inc"
#include "dialects/tiny/TinyEnums.cpp.inc"
#include "dialects/tiny/TinyInterfaces.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/tiny/TinyOps.cpp.inc"

void TinyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/tiny/TinyOps.cpp.inc"
      >();
}

Operation *TinyDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location location) {
  return ConstantOp::create(builder, location, type, cast<ElementsAttr>(value));
}

Shape tiny::pickAxes(ArrayRef<int64_t> sizes, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector<6>(axes, [&](int64_t axis) { return sizes[axis]; });
}

Shape tiny::dropAxes(ArrayRef<int64_t> sizes, ArrayRef<int64_t> axes) {
  return pickAxes(sizes, otherAxes(std::ssize(sizes), axes));
}

Shape tiny::otherAxes(int64_t rank, ArrayRef<int64_t> axes) {
  Shape others;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!llvm::is_contained(axes, axis))
      others.push_back(axis);
  return others;
}

TypedAttr tiny::elementAttr(Type type, double number) {
  if (isa<FloatType>(type))
    return FloatAttr::get(type, number);
  unsigned width = type.getIntOrFloatBitWidth();
  if (width == 1)
    return IntegerAttr::get(type, APInt(1, number != 0 && number != -INFINITY));
  APSInt integer(width, /*isUnsigned=*/!isSigned(type));
  bool isExact = false;
  APFloat(number).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  return IntegerAttr::get(type, APInt(integer));
}

double tiny::identityOf(ReduceKind kind) {
  if (kind == ReduceKind::Sum || kind == ReduceKind::Prod)
    return kind == ReduceKind::Prod;
  return kind == ReduceKind::Min ? INFINITY : -INFINITY;
}

std::optional<double> tiny::splatOf(Value value) {
  SplatElementsAttr splat;
  if (!matchPattern(value, m_Constant(&splat)))
    return std::nullopt;
  if (isa<FloatType>(splat.getElementType()))
    return splat.getSplatValue<float>();
  return splat.getSplatValue<APInt>().roundToDouble(isSigned(splat.getElementType()));
}
