#include "tools/tinyc/CommandLine.h"

#include "compiler/support/OutputFiles.h"
#include "frontends/json/Schema.h"
#include "frontends/pt2/Predictor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <CLI/CLI.hpp>

namespace tinyc::tool {
namespace {

using compiler::Emit;
using compiler::isSameFile;
using compiler::OutputKind;
using compiler::outputKinds;
using json::compose;
using json::quote;

/// The options as they are typed.
struct Arguments {
  std::string input, output, emit, target = "cpu", precision = "f32";
  std::optional<std::string> name;
  std::vector<std::string> defines, archs, variants, weights;
  std::string report, tuning;
  std::optional<double> tuneSeconds;
  int level = 2;
  bool keepGradients = false, noWinograd = false, noWeights = false, printSchema = false,
       printOps = false;
};

template <typename... Parts>
[[noreturn]] void failUsage(const Parts &...parts) {
  throw CLI::ValidationError(compose(parts...));
}

/// The position of `word` among the `known` ones.
size_t findWord(llvm::StringRef option, llvm::StringRef word,
                llvm::ArrayRef<llvm::StringRef> known) {
  if (!llvm::is_contained(known, word))
    failUsage(option, " cannot be ", quote(word), json::suggest(word, known));
  return llvm::find(known, word) - known.begin();
}

/// Catches an unset shell variable, and a value left out before the next option.
std::string checkGiven(const std::string &value) {
  if (value.empty())
    return "the value is empty";
  return value.starts_with("--") ? "needs a value before " + quote(value) : "";
}

compiler::Target chooseTarget(llvm::StringRef word) {
  if (word.equals_insensitive("gpu")) // Which is nearest to "cpu".
    failUsage("--target must say which GPU interface: 'vulkan' or 'cuda'");
  return static_cast<compiler::Target>(findWord("--target", word, {"cpu", "vulkan", "cuda"}));
}

Emit chooseEmit(const Arguments &arguments) {
  if (!arguments.emit.empty())
    findWord("--emit", arguments.emit,
             llvm::map_to_vector(outputKinds, [](const OutputKind &kind) { return kind.word; }));
  llvm::StringRef extension = llvm::sys::path::extension(arguments.output);
  for (const OutputKind &kind : outputKinds)
    if (arguments.emit.empty() ? kind.extension == extension : kind.word == arguments.emit)
      return kind.emit;
  failUsage("the extension ", quote(extension),
            " does not say what to write; use .so, .o, .a, .wasm, .mlir, .ll, .s, .ptx, .spv or "
            "none, or give --emit");
}

/// Text goes to standard output, which is "-", unless a file is named.
std::string chooseOutput(const Arguments &arguments, Emit emit) {
  if (!arguments.output.empty() && arguments.output != "-")
    return arguments.output;
  const bool writesOtherFiles =
      !arguments.report.empty() || (arguments.tuneSeconds && !arguments.tuning.empty());
  if (writesOtherFiles && arguments.output.empty() && arguments.emit.empty())
    return "";
  if (!llvm::is_contained({Emit::Mlir, Emit::Llvm, Emit::Assembly, Emit::Ptx}, emit))
    failUsage("no output file is given; add -o FILE, such as -o train.so");
  return "-";
}

std::vector<std::string> chooseArchs(const Arguments &arguments) {
  std::vector<std::string> archs;
  for (const std::string &arch : arguments.archs) {
    if (arguments.target == "cpu" && !arch.starts_with("sm_") && !compiler::Machine::named(arch))
      findWord("--arch", arch, compiler::cpuArchNames());
    if (!llvm::is_contained(archs, arch))
      archs.push_back(arch);
  }
  return archs;
}

json::Define splitDefine(llvm::StringRef text) {
  auto [name, value] = text.split('=');
  if (name.empty() || !text.contains('='))
    failUsage("-D takes NAME=VALUE, not ", quote(text));
  return {name.str(), value.str()};
}

std::vector<json::ReadOptions> chooseVariants(const Arguments &arguments) {
  json::ReadOptions first;
  first.name = arguments.name.value_or("");
  first.warn = [](const json::Diagnostic &warning) { warning.print(llvm::errs(), "warning"); };
  llvm::transform(arguments.defines, std::back_inserter(first.defines), splitDefine);
  std::vector<json::ReadOptions> all = {first};
  for (const std::string &variant : arguments.variants)
    llvm::transform(llvm::split(variant, ';'), std::back_inserter(all.emplace_back(first).defines),
                    splitDefine);
  return all;
}

void chooseInstruments(const Arguments &arguments, compiler::Options &options) {
  if (arguments.tuneSeconds &&
      !(*arguments.tuneSeconds > 0 && *arguments.tuneSeconds <= compiler::longestTuning))
    failUsage("--tune takes a number of seconds, more than 0 and at most a week");
  if (arguments.tuning == "-")
    failUsage("--tuning takes a file, not standard input or output");
  if (isSameFile(arguments.report, arguments.input))
    failUsage("the report ", quote(arguments.report), " would replace the model");
  options.tuneSeconds = arguments.tuneSeconds.value_or(0);
  options.tuningFile = arguments.tuning;
  options.reportFile = arguments.report;
}

Request interpret(const Arguments &arguments) {
  if (arguments.input.empty())
    failUsage("no model is given");
  if (llvm::sys::fs::equivalent(arguments.input, arguments.output))
    failUsage("the output ", quote(arguments.output), " would replace the model");
  if (arguments.name && !json::isCIdentifier(*arguments.name))
    failUsage("--name must be a C identifier, not ", quote(*arguments.name));

  Request request;
  request.input = arguments.input;
  const std::string extension = llvm::sys::path::extension(arguments.input).lower();
  request.format = extension == ".mlir"  ? Request::Format::Module
                   : extension == ".pt2" ? Request::Format::Archive
                                         : Request::Format::Json;
  if (llvm::is_contained({".pt", ".pth", ".onnx"}, extension))
    failUsage("tinyc cannot read ", quote(arguments.input),
              "; of PyTorch's files it takes the .pt2 of torch.export.save");
  if (request.format == Request::Format::Module &&
      (!arguments.defines.empty() || !arguments.variants.empty()))
    failUsage("-D needs a model file; an .mlir module has no 'config'");
  request.read = chooseVariants(arguments);
  request.compile.weightFiles = arguments.weights;
  request.compile.leavesWeightsOut = arguments.noWeights;
  request.compile.target = chooseTarget(arguments.target);
  request.compile.precision = static_cast<compiler::Precision>(
      findWord("--precision", arguments.precision, {"f32", "tf32", "bf16"}));
  request.compile.emit = chooseEmit(arguments);
  request.compile.output = chooseOutput(arguments, request.compile.emit);
  request.compile.archs = chooseArchs(arguments);
  request.compile.optimize = arguments.level > 0;
  request.compile.winograd = !arguments.noWinograd;
  request.compile.keepGradients = arguments.keepGradients;
  chooseInstruments(arguments, request.compile);
  if (const std::optional<std::string> conflict = findConflict(request.compile))
    failUsage(*conflict);
  return request;
}

void declareOptions(CLI::App &app, Arguments &arguments) {
  app.set_version_flag("--version", "tinyc " TINYC_VERSION);
  app.add_option("model", arguments.input,
                 "A model file, a .pt2 of torch.export.save, or a module written by --emit mlir")
      ->type_name("FILE");
  app.add_option("-o,--output", arguments.output,
                 "What to write; a library gets a header beside it. Left out, mlir, llvm, asm and "
                 "ptx go to standard output")
      ->type_name("FILE");
  app.add_option("-D", arguments.defines, "Overrides a config value: JSON, or else a string")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  app.add_option("--variant", arguments.variants,
                 "Also compiles the model with these overrides, such as for another length, over "
                 "the same state")
      ->type_name("NAME=VALUE[;...]")
      ->allow_extra_args(false);
  app.add_option("--weights", arguments.weights,
                 "Weights for the library to hold and to start from")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_flag("--no-weights", arguments.noWeights,
               "Leaves a .pt2's weights out, so that they have to be loaded");
  app.add_option("--name", arguments.name, "Replaces the model's name, the prefix of its symbols")
      ->type_name("NAME");
  app.add_option("--emit", arguments.emit,
                 "so, obj, static, exe, wasm, mlir, llvm, asm, ptx or spirv; by default, "
                 "from the extension of -o")
      ->type_name("KIND");
  app.add_option("--target", arguments.target, "cpu (the default), vulkan or cuda")
      ->type_name("TARGET");
  app.add_option(
         "--arch", arguments.archs,
         "native (the default), x86-64, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, wasm32 or "
         "wasm32-relaxed; for bf16 also x86-64-v4-bf16, x86-64-v4-amx or aarch64-bf16; for cuda, "
         "sm_80 (the default) or later. With several of one family, the library picks the best "
         "when it is loaded")
      ->type_name("A[,B...]")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--precision", arguments.precision,
                 "f32 (the default); for cpu and cuda also bf16, and for cuda tf32")
      ->type_name("TYPE");
  app.add_option("-O", arguments.level, "-O0 gives plain loops without fusion; -O1 to -O3 optimise")
      ->option_text("LEVEL")
      ->check(CLI::Range(0, 3));
  app.add_flag("--no-winograd", arguments.noWinograd, "Computes every convolution directly");
  app.add_flag("--keep-grads", arguments.keepGradients, "Keeps the last step's gradients readable");
  app.add_option("--tune", arguments.tuneSeconds,
                 "Times schedules on this machine for that long, and keeps the faster ones")
      ->type_name("SECONDS");
  app.add_option("--tuning", arguments.tuning,
                 "A file of tuned schedules to use, which --tune adds to")
      ->type_name("FILE");
  app.add_option("--report", arguments.report,
                 "Writes an HTML page of the graph, its kernels and its memory plan")
      ->type_name("FILE");
  app.add_flag("--print-schema", arguments.printSchema, "Prints a JSON Schema of model files");
  app.add_flag("--print-ops", arguments.printOps, "Lists the ops of PyTorch that a .pt2 may have");

  for (const char *repeatable : {"-D", "--arch", "--variant", "--weights"})
    app.get_option(repeatable)->take_all();
  for (const char *text : {"--output", "--emit", "--tuning", "--report", "--variant", "--weights"})
    app.get_option(text)->check(checkGiven);
}

[[noreturn]] void failStray(const CLI::App &app, llvm::StringRef argument) {
  if (!argument.starts_with("-"))
    failUsage(quote(argument), " belongs to no option; tinyc takes one model, and -o FILE");
  std::vector<std::string> names;
  for (const CLI::Option *option : app.get_options())
    names.push_back(option->get_name());
  failUsage("there is no option ", quote(argument),
            json::suggest(argument, llvm::to_vector_of<llvm::StringRef>(names), /*listed=*/0));
}

} // namespace

std::variant<Request, ExitStatus> parseCommandLine(int argc, char **argv) {
  CLI::App app("Compiles a model and its training recipe to a standalone library.", "tinyc");
  app.option_defaults()->take_last();
  app.allow_extras();
  app.footer("Exit status: 0 done, 1 bad input or a failure, 2 wrong usage.");
  Arguments arguments;
  declareOptions(app, arguments);
  try {
    app.parse(argc, argv);
    for (const std::string &argument : app.remaining())
      if (argument != "--")
        failStray(app, argument);
    if (arguments.printSchema)
      json::printSchema(llvm::outs());
    else if (arguments.printOps)
      llvm::outs() << llvm::join(pt2::listOps(), "\n") << '\n';
    else
      return interpret(arguments);
    return ExitStatus::Done;
  } catch (const CLI::Success &request) {
    app.exit(request);
    return ExitStatus::Done;
  } catch (const CLI::Error &error) {
    json::Diagnostic(json::Location("tinyc"), error.what()).print(llvm::errs());
    llvm::errs() << "Run 'tinyc --help' for the options.\n";
    return ExitStatus::WrongUsage;
  }
}

} // namespace tinyc::tool
