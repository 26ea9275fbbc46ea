#include "ptx/Module.h"

#include "Settings.h"
#include "isa/Decoder.h"
#include "ptx/KernelBuilder.h"
#include "ptx/Lexer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace fake_cuda {
namespace {

/// The newest PTX ISA version, times ten, that a driver reads.
int newestPtx(int driverVersion) {
  constexpr std::pair<int, int> known[] = {
      {13010, 91}, {13000, 90}, {12090, 88}, {12080, 87}, {12070, 86}, {12050, 85}, {12040, 84},
      {12030, 83}, {12020, 82}, {12010, 81}, {12000, 80}, {11080, 78}, {11070, 77}, {11060, 76},
      {11050, 75}, {11040, 74}, {11030, 73}, {11020, 72}, {11010, 71}, {11000, 70}};
  for (auto [driver, ptx] : known)
    if (driverVersion >= driver)
      return ptx;
  return 65;
}

class Parser {
public:
  Parser(Module &module, Memory &memory) : lexer(module.text), module(module), memory(memory) {}

  void parseModule() {
    parseHeader();
    while (!lexer.peek().empty()) {
      std::string_view word = lexer.next();
      if (word == ".visible" || word == ".extern" || word == ".weak")
        word = lexer.next();
      if (word == ".entry")
        parseKernel();
      else if (word == ".file")
        lexer.skipLine();
      else if (std::optional<Space> space = spaceNamed(word.substr(!word.empty())))
        parseModuleVariable(*space);
      else
        reject("unknown directive '", word, "'");
    }
  }

  int line() const { return lexer.line(); }

private:
  void parseHeader() {
    lexer.expect(".version");
    std::string version(lexer.next());
    if (version.size() != 3 || version[1] != '.')
      reject("'", version, "' is not a version");
    if ((version[0] - '0') * 10 + version[2] - '0' > newestPtx(settings().driverVersion))
      fail(Result::UnsupportedPtxVersion, "this driver is too old for PTX ", version);

    lexer.expect(".target");
    std::string target(lexer.next());
    if (!target.starts_with("sm_"))
      reject("'", target, "' is not a target");
    char *suffix = nullptr;
    long wanted = std::strtol(target.c_str() + 3, &suffix, 10), present = settings().architecture;
    if (wanted > present || (*suffix && wanted != present))
      reject("a module for ", target, " cannot run on sm_", present);
    lexer.expect(".address_size");
    lexer.expect("64");
  }

  Type parseType() {
    std::string_view word = lexer.next();
    std::optional<Type> type = typeNamed(word.substr(!word.empty()));
    if (!type)
      reject("unknown type '", word, "'");
    return *type;
  }

  Declaration parseDeclaration(Space space) {
    Declaration variable;
    variable.space = space;
    uint64_t alignment = lexer.take(".align") ? lexer.number() : 0;
    size_t elementSize = parseType().bits / 8;
    variable.alignment = alignment ? alignment : elementSize;
    if (lexer.take(".ptr")) { // promises about what a parameter points to
      lexer.take(".global");
      if (lexer.take(".align"))
        lexer.number();
    }
    variable.name = lexer.next();
    variable.size = elementSize;
    while (lexer.take("[")) {
      variable.size *= lexer.atNumber() ? lexer.number() : 0;
      lexer.expect("]");
    }
    if (lexer.take("=")) {
      bool isList = lexer.take("{");
      do {
        uint64_t value = lexer.number();
        auto *bytes = reinterpret_cast<const std::byte *>(&value);
        variable.contents.insert(variable.contents.end(), bytes, bytes + elementSize);
      } while (isList && lexer.take(","));
      if (isList)
        lexer.expect("}");
    }
    if (variable.contents.size() > variable.size)
      reject("'", variable.name, "' has more values than elements");
    return variable;
  }

  void parseModuleVariable(Space space) {
    Declaration declared = parseDeclaration(space);
    lexer.expect(";");
    auto [entry, isNew] = module.variables.emplace(declared.name, declared);
    if (!isNew)
      reject("'", declared.name, "' is defined twice");
    if (space != Space::Global)
      return;
    Declaration &variable = entry->second;
    variable.address = memory.allocate(Memory::Side::Device, variable.size);
    variable.contents.resize(variable.size); // the rest is zero
    std::ranges::copy(variable.contents, memory.bytes(variable.address, variable.size));
  }

  Dim3 parseSizes() {
    Dim3 sizes = {uint32_t(lexer.number()), 1, 1};
    for (int axis = 1; axis < 3 && lexer.take(","); ++axis)
      sizes[axis] = lexer.number();
    return sizes;
  }

  void parseKernel() {
    std::string_view name = lexer.next();
    auto [entry, isNew] = module.kernels.try_emplace(name);
    if (!isNew)
      reject("'", name, "' is defined twice");
    Kernel &kernel = entry->second;
    kernel.name = name;
    KernelBuilder builder(kernel, module);
    if (lexer.take("(") && !lexer.take(")")) {
      do {
        lexer.expect(".param");
        builder.declareVariable(parseDeclaration(Space::Param));
      } while (lexer.take(","));
      lexer.expect(")");
    }
    while (!lexer.take("{")) {
      std::string_view word = lexer.next();
      if (word == ".reqntid") {
        kernel.requiredBlock = parseSizes();
      } else if (word == ".maxntid") {
        Dim3 sizes = parseSizes();
        kernel.maxThreads = std::min(kernel.maxThreads, sizes[0] * sizes[1] * sizes[2]);
      } else if (word == ".minnctapersm" || word == ".maxnreg") {
        lexer.number();
      } else {
        reject("unknown directive '", word, "'");
      }
    }
    parseScope(builder);
    builder.finish({lexer.line(), "}"});
  }

  void parseScope(KernelBuilder &builder) {
    builder.openScope();
    while (!lexer.take("}")) {
      if (lexer.take("{"))
        parseScope(builder);
      else if (lexer.peek().starts_with('.'))
        parseDirective(builder);
      else
        parseStatement(builder);
    }
    builder.closeScope();
  }

  void parseDirective(KernelBuilder &builder) {
    std::string_view word = lexer.next();
    if (word == ".loc" || word == ".pragma")
      return lexer.skipLine();
    if (word == ".reg")
      parseRegisters(builder);
    else if (word == ".shared" || word == ".local")
      builder.declareVariable(parseDeclaration(*spaceNamed(word.substr(1))));
    else
      reject("unknown directive '", word, "'");
    lexer.expect(";");
  }

  void parseRegisters(KernelBuilder &builder) {
    Type type = parseType();
    do {
      std::string name(lexer.next());
      if (lexer.take("<")) {
        for (uint64_t i = 0, count = lexer.number(); i < count; ++i)
          builder.declareRegister(name + std::to_string(i), type.bits);
        lexer.expect(">");
      } else {
        builder.declareRegister(name, type.bits);
      }
    } while (lexer.take(","));
  }

  void parseStatement(KernelBuilder &builder) {
    Statement statement;
    const char *start = lexer.peek().data();
    if (lexer.take("@"))
      statement.guard = parseValue();
    statement.opcode = lexer.next();
    if (statement.opcode.empty())
      reject("the text ends inside a kernel");
    if (lexer.take(":"))
      return builder.defineLabel(statement.opcode);
    if (lexer.peek() != ";") {
      do
        statement.operands.push_back(parseOperand());
      while (lexer.take(","));
    }
    statement.source = {lexer.line(), {start, size_t(lexer.peek().data() - start)}};
    lexer.expect(";");
    decode(statement, builder);
  }

  Operand parseValue() {
    Operand value;
    value.negated = lexer.take("!");
    if (!lexer.atNumber())
      value.name = lexer.next();
    if (value.name.empty() || lexer.take("+") || lexer.peek() == "-")
      value.number = lexer.number();
    return value;
  }

  Operand parseOperand() {
    Operand operand;
    if (lexer.take("[")) {
      operand = parseValue();
      operand.kind = Operand::Address;
      lexer.expect("]");
    } else if (lexer.take("{")) {
      operand.kind = Operand::Vector;
      do
        operand.elements.push_back(parseValue());
      while (lexer.take(","));
      lexer.expect("}");
    } else if (Operand first = parseValue(); lexer.take("|")) {
      operand.kind = Operand::Pair;
      operand.elements = {first, parseValue()};
    } else {
      operand = first;
    }
    return operand;
  }

  Lexer lexer;
  Module &module;
  Memory &memory;
};

} // namespace

std::unique_ptr<Module> loadModule(std::string text, Memory &memory) {
  auto module = std::make_unique<Module>();
  module->text = std::move(text);
  Parser parser(*module, memory);
  try {
    parser.parseModule();
  } catch (const Failure &failure) {
    releaseVariables(*module, memory);
    fail(failure.code, "PTX line ", parser.line(), ": ", failure.what());
  }
  return module;
}

void releaseVariables(const Module &module, Memory &memory) {
  for (const auto &[name, variable] : module.variables)
    if (variable.address)
      memory.release(Memory::Side::Device, variable.address);
}

} // namespace fake_cuda
