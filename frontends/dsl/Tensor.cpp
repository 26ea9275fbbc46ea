#include "frontends/dsl/Call.h"

namespace tinyc {

using namespace dsl;

Shape Tensor::shape() const { return tiny::shapeOf(Trace::unwrap(*this)).vec(); }

int64_t Tensor::size(int64_t dim, const Place &place) const {
  Call call("size", place);
  call.require(this->dim() > 0, "a scalar has no axes");
  return tiny::shapeOf(Trace::unwrap(*this))[call.axis(dim, *this)];
}

int64_t Tensor::dim() const { return tiny::rankOf(Trace::unwrap(*this)); }

int64_t Tensor::numel() const { return tiny::sizeOf(Trace::unwrap(*this)); }

DType Tensor::dtype() const {
  mlir::Type element = tiny::elementOf(Trace::unwrap(*this));
  for (DType dtype : {DType::F32, DType::I64, DType::I32, DType::U8})
    if (element == toElementType(element.getContext(), dtype))
      return dtype;
  return DType::Bool;
}

} // namespace tinyc
