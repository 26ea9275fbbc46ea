#include "compiler/package/DataObject.h"

#include "compiler/targets/llvm/Llvm.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace tinyc::compiler {

DataObject::DataObject() : module("descriptor", context) { module.setPICLevel(PICLevel::BigPIC); }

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

void DataObject::appendPieces(StringRef bytes, const std::map<size_t, Address> &links,
                              std::vector<Constant *> &pieces) {
  size_t done = 0;
  for (const auto &[offset, target] : links) {
    pieces.push_back(ConstantDataArray::getString(context, bytes.slice(done, offset), false));
    pieces.push_back(target);
    done = offset + sizeof(void *);
  }
  pieces.push_back(ConstantDataArray::getString(context, bytes.substr(done), false));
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

void DataObject::exportGetter(StringRef symbol, Address result) {
  Function *getter = Function::Create(FunctionType::get(result->getType(), /*isVarArg=*/false),
                                      GlobalValue::ExternalLinkage, symbol, module);
  ReturnInst::Create(context, result, BasicBlock::Create(context, "", getter));
}

std::string DataObject::emit() {
  return generateCode(module, x86Triple, "x86-64", CodeFormat::Object);
}

} // namespace tinyc::compiler
