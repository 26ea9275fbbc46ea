#ifndef TINYC_DIALECTS_COMMON_TD
#define TINYC_DIALECTS_COMMON_TD

include "mlir/IR/OpBase.td"

// An `I64Attr` whose accessors are signed.
def SignedI64Attr
    : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit signless integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}

#endif
