// Runs the compiler's passes on MLIR text, one at a time or all together.

#include "compiler/driver/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"

using namespace tinyc::compiler;
namespace cl = llvm::cl;

static cl::opt<std::string> arch("arch", cl::desc("A CPU's architecture, vulkan, or cuda"),
                                 cl::init("x86-64-v3"));
static cl::opt<bool> bf16("bf16", cl::desc("Store activations in bf16"));
static cl::opt<bool> plain("O0", cl::desc("Make plain loops"));
static cl::opt<bool> noWinograd("no-winograd", cl::desc("Keep convolutions direct"));
static cl::opt<bool> keepGradients("keep-grads", cl::desc("Keep the last step's gradients"));

static Settings settingsFromFlags() {
  const Precision precision = bf16 ? Precision::Bf16 : Precision::F32;
  std::optional<Machine> machine = arch == "vulkan" ? Machine::vulkan()
                                   : arch == "cuda" ? Machine::cuda(precision)
                                                    : Machine::named(arch, precision);
  if (!machine)
    llvm::reportFatalUsageError(Twine("unknown architecture '") + arch + "'");
  return {*machine, !plain, !noWinograd, keepGradients};
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry
      .insert<tiny::TinyDialect, kernel::KernelDialect, arith::ArithDialect, math::MathDialect>();
  cl::AddExtraVersionPrinter([](raw_ostream &out) { out << "tinyc-opt " TINYC_VERSION "\n"; });
  registerPass([] { return createCanonicalizerPass(); });
  registerPasses(settingsFromFlags);
  return asMainReturnCode(MlirOptMain(argc, argv, "tinyc's passes\n", registry));
}
