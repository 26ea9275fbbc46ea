#include "compiler/package/DataObject.h"

#include "compiler/targets/llvm/Llvm.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace tinyc::compiler {

DataObject::DataObject(const Platform &platform)
    : platform(platform), module("descriptor", context) {
  module.setPICLevel(PICLevel::BigPIC);
}

Address DataObject::text(StringRef text) {
  return place(ConstantDataArray::getString(context, text), 1);
}

Address DataObject::bytes(StringRef bytes, int64_t alignment) {
  return place(ConstantDataArray::getString(context, bytes, /*AddNull=*/false), alignment);
}

Address DataObject::array(ArrayRef<int64_t> numbers) {
  return place(ConstantDataArray::get(context, numbers));
}

Address DataObject::array(ArrayRef<Address> addresses) { return place(addresses); }

/// Every platform is little-endian, so a narrower field takes the first bytes.
void DataObject::appendPieces(const char *bytes, const std::map<size_t, Address> &links,
                              const StructLayout &own, const StructLayout &wanted,
                              std::vector<Constant *> &pieces) {
  std::string image(wanted.bytes, '\0');
  size_t done = 0;
  auto appendUpTo = [&](size_t end) {
    pieces.push_back(
        ConstantDataArray::getString(context, StringRef(image).slice(done, end), false));
  };
  for (auto [from, to] : zip_equal(own.scalars, wanted.scalars)) {
    std::memcpy(&image[to.offset], bytes + from.offset, to.bytes);
    if (const auto link = links.find(from.offset); link != links.end()) {
      appendUpTo(to.offset);
      pieces.push_back(link->second);
      done = to.offset + to.bytes;
    }
  }
  appendUpTo(image.size());
}

Address DataObject::place(ArrayRef<Constant *> pieces, int64_t alignment) {
  Constant *contents = ConstantStruct::getAnon(context, pieces, /*Packed=*/true);
  Address &address = placed[{contents, alignment}];
  if (!address) {
    auto *global = new GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                                      GlobalValue::PrivateLinkage, contents);
    global->setAlignment(Align(alignment));
    address = global;
  }
  return address;
}

Address DataObject::import(StringRef symbol) {
  GlobalVariable *global = module.getOrInsertGlobal(symbol, llvm::Type::getInt8Ty(context));
  global->setVisibility(GlobalValue::HiddenVisibility);
  return global;
}

Address DataObject::importKernel(StringRef symbol) {
  llvm::Type *pointer = PointerType::getUnqual(context);
  auto *kernel =
      cast<Function>(module
                         .getOrInsertFunction(symbol, llvm::Type::getVoidTy(context), pointer,
                                              pointer, llvm::Type::getInt64Ty(context))
                         .getCallee());
  kernel->setVisibility(GlobalValue::HiddenVisibility);
  return kernel;
}

void DataObject::exportGetter(StringRef symbol, Address result) {
  Function *getter = Function::Create(FunctionType::get(result->getType(), /*isVarArg=*/false),
                                      GlobalValue::ExternalLinkage, symbol, module);
  ReturnInst::Create(context, result, BasicBlock::Create(context, "", getter));
}

std::string DataObject::emit() {
  return generateCode(module, platform.triple, /*processor=*/"", CodeFormat::Object);
}

} // namespace tinyc::compiler
