#include "frontends/dsl/Call.h"

namespace tinyc {

using namespace dsl;

static ArrayRef<int64_t> readSizes(Tensor tensor) {
  Value value = Trace::unwrap(tensor);
  Trace::active()->sizesWereRead |= Trace::active()->callDepth == 0;
  return tiny::shapeOf(value);
}

Shape Tensor::shape() const { return readSizes(*this).vec(); }

int64_t Tensor::size(int64_t dim, const Place &place) const {
  int64_t axis = Call("size", place).axis(dim, *this);
  if (this->dim() == 0)
    Call("size", place).trace.fail("a scalar has no axes");
  return readSizes(*this)[axis];
}

int64_t Tensor::dim() const { return tiny::rankOf(Trace::unwrap(*this)); }

int64_t Tensor::numel() const { return llvm::product_of(readSizes(*this)); }

DType Tensor::dtype() const {
  mlir::Type element = tiny::elementOf(Trace::unwrap(*this));
  for (DType dtype : {DType::F32, DType::I64, DType::I32, DType::U8})
    if (element == toElementType(element.getContext(), dtype))
      return dtype;
  return DType::Bool;
}

} // namespace tinyc
