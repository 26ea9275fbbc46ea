#include "dialects/kernel/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;

#include "dialects/kernel/KernelDialect.cpp.inc"
#include "dialects/kernel/KernelEnums.cpp.inc"
#include "dialects/kernel/KernelInterfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/KernelAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/KernelTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/kernel/KernelOps.cpp.inc"

void KernelDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/kernel/KernelAttrs.cpp.inc"
      >();
  addTypes<BucketType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/kernel/KernelOps.cpp.inc"
      >();
}

static ParseResult parseLevels(AsmParser &parser, StringRef name, SmallVector<Level> &levels) {
  auto parseLevel = [&] {
    Level &level = levels.emplace_back();
    return failure(parser.parseInteger(level.loop) || parser.parseKeyword("by") ||
                   parser.parseInteger(level.step));
  };
  return failure(parser.parseKeyword(name) ||
                 parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseLevel));
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  SmallVector<Level> tasks, levels;
  std::optional<unsigned> vector, rows, pack, matrix;
  int64_t lanes = 1, unroll = 1;
  auto has = [&](StringRef keyword) { return succeeded(parser.parseOptionalKeyword(keyword)); };
  if (parser.parseLess() || parseLevels(parser, "tasks", tasks) ||
      parseLevels(parser, "levels", levels) ||
      (has("vector") && (parser.parseInteger(vector.emplace()) || parser.parseKeyword("lanes") ||
                         parser.parseInteger(lanes))) ||
      (has("rows") && parser.parseInteger(rows.emplace())) ||
      (has("unroll") && parser.parseInteger(unroll)) ||
      (has("pack") && parser.parseInteger(pack.emplace())) ||
      (has("matrix") && parser.parseInteger(matrix.emplace())) || parser.parseGreater())
    return {};
  return get(parser.getContext(), tasks, levels, vector, lanes, rows, unroll, pack, matrix);
}

void ScheduleAttr::print(AsmPrinter &printer) const {
  auto printLevel = [&](Level level) { printer << level.loop << " by " << level.step; };
  printer << "<tasks [";
  llvm::interleaveComma(getTasks(), printer, printLevel);
  printer << "] levels [";
  llvm::interleaveComma(getLevels(), printer, printLevel);
  printer << "]";
  if (std::optional<unsigned> vector = getVector())
    printer << " vector " << *vector << " lanes " << getLanes();
  if (std::optional<unsigned> rows = getRows())
    printer << " rows " << *rows;
  if (getUnroll() > 1)
    printer << " unroll " << getUnroll();
  if (std::optional<unsigned> pack = getPack())
    printer << " pack " << *pack;
  if (std::optional<unsigned> matrix = getMatrix())
    printer << " matrix " << *matrix;
  printer << ">";
}

Type kernel::scalarOf(Type tensor) {
  Type element = cast<ShapedType>(tensor).getElementType();
  return element.isBF16() ? Float32Type::get(element.getContext()) : element;
}

double kernel::identityOf(Combiner combiner) {
  if (combiner == Combiner::Sum || combiner == Combiner::Prod)
    return combiner == Combiner::Prod;
  return combiner == Combiner::Min ? INFINITY : -INFINITY;
}

SmallVector<int64_t> kernel::stridesOf(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  if (auto layout = dyn_cast_or_null<StridesAttr>(type.getEncoding()))
    return SmallVector<int64_t>(layout.getStrides());
  SmallVector<int64_t> strides(type.getRank(), 1);
  for (int64_t axis = type.getRank() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * type.getDimSize(axis);
  return strides;
}

int64_t kernel::elementBytes(Type tensor) {
  return llvm::divideCeilSigned(cast<ShapedType>(tensor).getElementTypeBitWidth(), 8);
}

int64_t kernel::bytesOf(Type tensor) {
  int64_t last = 0;
  for (auto [size, stride] : llvm::zip(cast<ShapedType>(tensor).getShape(), stridesOf(tensor)))
    last += (size - 1) * stride;
  return (last + 1) * elementBytes(tensor);
}
