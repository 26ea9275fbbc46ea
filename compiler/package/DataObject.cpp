#include "compiler/package/DataObject.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace tinyc::compiler {

DataObject::DataObject() : module("descriptor", context) {
  module.setTargetTriple(Triple("x86_64-unknown-linux-gnu"));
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

Expected<std::string> DataObject::emit() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  std::string failure;
  const Target *target = TargetRegistry::lookupTarget(module.getTargetTriple(), failure);
  if (!target)
    return createStringError(failure);
  const std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
      module.getTargetTriple(), "x86-64", "", {}, Reloc::PIC_, {}, CodeGenOptLevel::None));
  module.setDataLayout(machine->createDataLayout());

  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    return createStringError("this LLVM cannot write x86-64 objects");
  passes.run(module);
  return std::string(object);
}

} // namespace tinyc::compiler
