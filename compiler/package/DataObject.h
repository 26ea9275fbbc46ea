// Writes the compiler's own C structs into an object file, as constant data.

#pragma once

#include "compiler/Architecture.h"
#include "compiler/package/StructLayout.h"
#include "runtime/Descriptor.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <map>

namespace tinyc::compiler {

/// Where something will lie once the object is linked. Null stands for the null pointer.
using Address = llvm::Constant *;

/// The image of a struct. Numbers are assigned through `->`; a pointer, which has no value before
/// linking, is given by `link`:
///
///     Record<abi::Fault> fault;
///     fault->offset = 64;
///     fault.link(fault->message, object.text("bad label"));
template <typename Struct>
class Record {
  static_assert(std::is_trivially_copyable_v<Struct>);

public:
  Struct *operator->() { return reinterpret_cast<Struct *>(bytes); }

  template <typename Pointee>
  void link(Pointee *const &field, Address target) {
    if (target)
      links[reinterpret_cast<const char *>(&field) - bytes] = target;
  }

private:
  friend class DataObject;

  /// Bytes rather than a `Struct`, so that padding is zero and the output reproducible.
  alignas(Struct) char bytes[sizeof(Struct)] = {};
  std::map<size_t, Address> links;
};

/// An object file in the making. Equal pieces of data are stored once.
class DataObject {
public:
  explicit DataObject(const Platform &platform);

  template <typename Struct>
  size_t sizeOf() const {
    return StructLayout::of<Struct>(platform.pointerBytes).bytes;
  }

  Address text(llvm::StringRef text);
  Address bytes(llvm::StringRef bytes, int64_t alignment);
  Address array(llvm::ArrayRef<int64_t> numbers);
  Address array(llvm::ArrayRef<Address> addresses);

  template <typename Struct>
  Address array(const std::vector<Record<Struct>> &records) {
    std::vector<llvm::Constant *> pieces;
    const auto own = StructLayout::of<Struct>(sizeof(void *)),
               wanted = StructLayout::of<Struct>(platform.pointerBytes);
    for (const Record<Struct> &record : records)
      appendPieces(record.bytes, record.links, own, wanted, pieces);
    return place(pieces);
  }

  template <typename Struct>
  Address add(const Record<Struct> &record) {
    return array(std::vector{record});
  }

  /// Points a list, which is a field of `record`, at a copy of `items`.
  template <typename Struct, typename Element, typename Items>
  void link(Record<Struct> &record, abi::List<Element> &list, const Items &items) {
    list.count = items.size();
    record.link(list.items, array(items));
  }

  /// A hidden symbol that another object of the same library defines.
  Address import(llvm::StringRef symbol);
  Address importKernel(llvm::StringRef symbol);
  /// Defines a visible function without arguments that returns `result`.
  void exportGetter(llvm::StringRef symbol, Address result);

  std::string emit();

private:
  void appendPieces(const char *bytes, const std::map<size_t, Address> &links,
                    const StructLayout &own, const StructLayout &wanted,
                    std::vector<llvm::Constant *> &pieces);
  /// Lays pieces end to end.
  Address place(llvm::ArrayRef<llvm::Constant *> pieces, int64_t alignment = alignof(int64_t));

  const Platform &platform;
  llvm::LLVMContext context;
  llvm::Module module;
  llvm::DenseMap<std::pair<llvm::Constant *, int64_t>, Address> placed;
};

} // namespace tinyc::compiler
