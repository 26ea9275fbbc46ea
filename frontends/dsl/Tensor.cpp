#include "frontends/dsl/Call.h"

namespace tinyc {

using namespace dsl;

static ArrayRef<int64_t> sizesOf(Tensor tensor) { return tiny::shapeOf(Trace::unwrap(tensor)); }

/// Hands a size to the caller, which outside any op is the model's function.
static int64_t reveal(int64_t size) {
  Trace &trace = *Trace::active();
  trace.sizesWereRead |= trace.callDepth == 0;
  trace.mayKnowBatchSize |= trace.callDepth == 0 && size % trace.batch == 0;
  return size;
}

Shape Tensor::shape() const {
  Shape shape = sizesOf(*this).vec();
  llvm::for_each(shape, reveal);
  return shape;
}

int64_t Tensor::size(int64_t dim, const Place &place) const {
  int64_t axis = Call("size", place).axis(dim, *this);
  if (this->dim() == 0)
    Call("size", place).trace.fail("a scalar has no axes");
  return reveal(sizesOf(*this)[axis]);
}

int64_t Tensor::dim() const { return tiny::rankOf(Trace::unwrap(*this)); }

int64_t Tensor::numel() const { return reveal(llvm::product_of(sizesOf(*this))); }

DType Tensor::dtype() const {
  mlir::Type element = tiny::elementOf(Trace::unwrap(*this));
  for (DType dtype : {DType::F32, DType::I64, DType::I32, DType::U8})
    if (element == toElementType(element.getContext(), dtype))
      return dtype;
  return DType::Bool;
}

} // namespace tinyc
