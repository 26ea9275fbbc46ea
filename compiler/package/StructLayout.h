// Where a C struct's fields lie on a platform whose pointers may be narrower than the compiler's.
// On every platform a scalar is aligned to its size.

#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

namespace tinyc::compiler {

class StructLayout {
public:
  struct Scalar {
    size_t offset, bytes;
  };

  template <typename Struct>
  static StructLayout of(size_t pointerBytes) {
    StructLayout layout(pointerBytes);
    layout.addFields<Struct>();
    layout.bytes = llvm::alignTo(layout.bytes, layout.alignment);
    return layout;
  }

  /// Those of nested structs and arrays too, in order.
  llvm::SmallVector<Scalar> scalars;
  size_t bytes = 0, alignment = 1;

private:
  explicit StructLayout(size_t pointerBytes) : pointerBytes(pointerBytes) {}

  /// Initialises any field of `Whole`, and so learns its type.
  template <typename Whole>
  struct AnyField {
    StructLayout *layout;

    template <typename Field>
      requires(!std::is_same_v<Field, Whole>)
    operator Field() const {
      layout->add<Field>();
      return {};
    }
  };

  template <typename Struct>
  void addFields(auto... fields) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
    if constexpr (requires { Struct{fields..., AnyField<Struct>{}}; })
      addFields<Struct>(fields..., AnyField<Struct>{this});
    else
      (void)Struct{fields...};
#pragma GCC diagnostic pop
  }

  template <typename Field>
  void add() {
    StructLayout field(pointerBytes);
    if constexpr (std::is_class_v<Field>) {
      field = of<Field>(pointerBytes);
    } else {
      const bool isWord = std::is_pointer_v<Field> || std::is_same_v<Field, size_t>;
      field.bytes = field.alignment = isWord ? pointerBytes : sizeof(Field);
      field.scalars = {{0, field.bytes}};
    }
    bytes = llvm::alignTo(bytes, field.alignment);
    for (const Scalar &scalar : field.scalars)
      scalars.push_back({bytes + scalar.offset, scalar.bytes});
    bytes += field.bytes;
    alignment = std::max(alignment, field.alignment);
  }

  size_t pointerBytes;
};

} // namespace tinyc::compiler
