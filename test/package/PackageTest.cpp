// Packages a model whose manifest and kernels are written by hand.

#include "compiler/package/Package.h"
#include "test/runtime/Folder.h"
#include "tinyc/Session.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <gmock/gmock.h>

#include <dlfcn.h>

namespace tinyc::compiler {
namespace {

using mlir::tiny::ResultRole;
using testing::ElementsAre;
using testing::HasSubstr;

Program toy(const std::string &name = "toy") {
  Program program;
  program.objects = {(*llvm::MemoryBuffer::getFile(TOY_KERNELS))->getBuffer().str()};
  Manifest &manifest = program.manifest;
  manifest.name = name;
  manifest.arch = "x86-64";
  manifest.inputs = {{"x", TINYC_F32, {}}};
  // Stored transposed and with a gap, so that the first two elements in memory are a column.
  manifest.state = {{{"w", TINYC_F32, {2, 3}}, {}, 0, {1, 4}, {}}};
  manifest.stateBytes = 40;
  manifest.constants = {0, 0, 0x20, 0x41}; // 10.0F

  Manifest::Function &step = manifest.functions.emplace_back();
  step.kind = mlir::tiny::FunctionKind::Step;
  step.kernels = {{.symbol = "toy_forward", .nodes = "loss", .arguments = {}},
                  {.symbol = "toy_commit", .nodes = "w", .tasks = 2, .arguments = {}}};
  step.workspaceBytes = 8;
  step.commitPoint = 1;
  step.inputs = {0};
  step.results = {{{"loss", TINYC_F32, {}}, ResultRole::Loss, 0},
                  {{"x is negative", TINYC_F32, {}}, ResultRole::Fault, 4}};
  return program;
}

struct Package : testing::Test {
  /// Returns the error's message, if any.
  std::string write(llvm::ArrayRef<Program> programs, PackageKind kind, const std::string &name) {
    return llvm::toString(writePackage(programs, kind, folder / name));
  }

  const tinyc_model *load(llvm::ArrayRef<Program> programs) {
    EXPECT_EQ(write(programs, PackageKind::SharedLibrary, "toy.so"), "");
    void *entry = dlsym(dlopen((folder / "toy.so").c_str(), RTLD_NOW), TINYC_ENTRY_SYMBOL);
    return reinterpret_cast<tinyc_entry_function>(entry)();
  }

  /// Builds a C program with these libraries and returns its exit status.
  int runHost(const std::string &source, const std::vector<std::string> &libraries) {
    std::vector<std::string> command = {C_COMPILER, "-std=c99", "-pedantic", "-Wall", "-Werror"};
    llvm::append_values(command, folder.write("host.c", source), "-o", folder / "host");
    for (const std::string &library : libraries)
      command.push_back(folder / library);
    command.emplace_back("-lm");
    command.insert(command.end(), {"-pthread", "-ldl"}); // Before glibc 2.34.
    EXPECT_EQ(llvm::sys::ExecuteAndWait(C_COMPILER, llvm::to_vector_of<llvm::StringRef>(command)),
              0);
    return llvm::sys::ExecuteAndWait(folder / "host", {"host"});
  }

  test::Folder folder;
};

TEST_F(Package, RunsKernelsAndConvertsTheirLayout) {
  Session session(load(toy()));
  session.write<float>("w", {1, 2, 3, 4, 5, 6});
  float x = 1;
  const void *inputs[] = {&x};
  EXPECT_EQ(session.step(inputs).loss, 10);
  EXPECT_THAT(session.read("w"), ElementsAre(11, 2, 3, 14, 5, 6));

  x = -1;
  EXPECT_EQ(tinyc_step(session.get(), inputs, nullptr), TINYC_ERROR_DATA);
  EXPECT_STREQ(tinyc_message(session.get()), "step 2: x is negative");
  EXPECT_THAT(session.read("w"), ElementsAre(11, 2, 3, 14, 5, 6));
}

TEST_F(Package, ChoosesTheBestProgramThatRuns) {
  std::vector<Program> programs(3, toy());
  for (auto [i, arch, level] :
       llvm::enumerate(std::array{"old", "future", "best"}, std::array{1, 100, 2})) {
    programs[i].manifest.arch = arch;
    programs[i].manifest.archLevel = level;
    programs[i].objects.resize(i == 0); // They share the kernels.
  }
  const tinyc_info *info = tinyc_describe(load(programs));
  EXPECT_STREQ(info->arch, "best");
  EXPECT_STREQ(info->archs, "old,future,best");
}

TEST_F(Package, EveryKindOfLibrarySharesAHost) {
  ASSERT_EQ(write(toy("a"), PackageKind::StaticLibrary, "a.a"), "");
  ASSERT_EQ(write(toy("b"), PackageKind::Object, "b.o"), "");
  ASSERT_EQ(write(toy("c"), PackageKind::SharedLibrary, "c.so"), "");
  EXPECT_EQ(runHost(R"(
    #include "a.h"
    #include "b.h"
    #include "c.h"
    static int loss(const tinyc_model *model) {
      const float x = 1;
      const void *inputs[] = {&x};
      const tinyc_record *record;
      tinyc_session *session;
      if (tinyc_create(model, NULL, &session, NULL, 0) || tinyc_step(session, inputs, &record))
        return 0;
      return (int)record->loss;
    }
    int main(void) {
      return loss(a_model()) + loss(b_model()) + loss(c_model()) + (a_model()->api == b_model()->api);
    }
  )",
                    {"a.a", "b.o", "c.so"}),
            30);
}

TEST_F(Package, AnyNameStaysTextInTheHeader) {
  Program program = toy();
  for (const char *name : {"a.b", "a_b", "A b", "*/ oops /*", "é\n#error\\", "?\?/", "x_elements"})
    program.manifest.inputs.push_back({name, TINYC_U8, {2, 3}});
  ASSERT_EQ(write(program, PackageKind::Object, "toy.o"), "");
  EXPECT_EQ(runHost("#include \"toy.h\"\n"
                    "int main(void) { return 10 * TOY_INPUT_A_B_3 + TOY_INPUT_A_B_ELEMENTS; }\n",
                    {}),
            36);
}

TEST_F(Package, AFailureLeavesTheOldFiles) {
  folder.write("toy.so", "old");
  Program broken = toy();
  broken.objects.clear();
  EXPECT_THAT(write(broken, PackageKind::SharedLibrary, "toy.so"), HasSubstr("toy_forward"));
  EXPECT_THAT(write(toy("tinyc"), PackageKind::SharedLibrary, "toy.so"), HasSubstr("be named"));
  EXPECT_THAT(write(toy(), PackageKind::Object, "toy.h"), HasSubstr("its own header"));
  EXPECT_EQ(write(toy(), PackageKind::Object, "none/toy.o"),
            folder / "none/toy.o: cannot write: No such file or directory");
  folder.write("toy.h", "mine");
  EXPECT_THAT(write(toy(), PackageKind::Object, "toy.o"), HasSubstr("tinyc did not write"));
  EXPECT_EQ(folder.read("toy.h"), "mine");
  std::filesystem::remove(folder / "toy.h");

  std::filesystem::create_directory(folder / "toy.h");
  EXPECT_EQ(write(toy(), PackageKind::SharedLibrary, "toy.so"),
            folder / "toy.h: cannot write: Is a directory");
  EXPECT_EQ(folder.read("toy.so"), "old");
  EXPECT_THAT(folder.names(), ElementsAre("toy.h", "toy.so"));
}

} // namespace
} // namespace tinyc::compiler
