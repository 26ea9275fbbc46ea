#include "tools/tinyc-run/Library.h"

#include "runtime/Payload.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"

#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tinyc::run {

/// This program's own header, by the linker's name for it.
extern "C" const Elf64_Ehdr __ehdr_start; // NOLINT

static const char *familyOf(const Elf64_Ehdr &header) {
  return header.e_machine == EM_X86_64    ? "x86-64"
         : header.e_machine == EM_AARCH64 ? "aarch64"
                                          : "another processor";
}

/// The loader would map a truncated library without complaint, and crash in it.
static void checkElf(const std::string &path, const Bytes &contents) {
  if (contents.view().starts_with(std::string_view("\0asm", 4)))
    fail(path, ": is a WebAssembly module, which runs through the .mjs file beside it");
  if (!contents.view().starts_with(ELFMAG) || !contents.holds(0, sizeof(Elf64_Ehdr)))
    fail(path, ": is not a shared library; make one with `tinyc model.json -o train.so`");
  auto header = loadUnaligned<Elf64_Ehdr>(contents.data());
  if (!contents.holds(header.e_shoff, size_t{header.e_shnum} * header.e_shentsize))
    fail(path, ": byte ", contents.size(), ": the library is truncated");
  // The loader would say that there is no such file.
  if (header.e_machine != __ehdr_start.e_machine)
    fail(path, ": was compiled for ", familyOf(header), ", and this tinyc-run is for ",
         familyOf(__ehdr_start));
}

std::optional<Bytes> findPayload() {
  constexpr const char *self = "/proc/self/exe";
  if (access(self, R_OK) != 0)
    return std::nullopt;
  Bytes executable = readFile(self);
  auto trailer = loadUnaligned<abi::PayloadTrailer>(executable.data() + executable.size() -
                                                    sizeof(abi::PayloadTrailer));
  if (trailer.magic != abi::PayloadTrailer::expectedMagic)
    return std::nullopt;
  if (!executable.holds(trailer.offset, trailer.bytes))
    fail(program_invocation_name, ": the model in this executable is damaged");
  return executable.slice(trailer.offset, trailer.bytes);
}

Library Library::open(const std::string &path) {
  // Given a name without a slash, the loader would search the system's folders.
  return {path, readFile(path), path.find('/') == std::string::npos ? "./" + path : path};
}

Library Library::openPayload(const Bytes &payload) {
  int descriptor = memfd_create("tinyc-model", MFD_CLOEXEC);
  if (descriptor < 0)
    failSystem(program_invocation_name, "unpack the model");
  File copy(descriptor, program_invocation_name);
  copy.write(payload.view());
  return {program_invocation_name, payload, concat("/proc/self/fd/", descriptor)};
}

Library::Library(std::string file, const Bytes &contents, const std::string &loaderPath)
    : file(std::move(file)) {
  checkElf(path(), contents);
  void *handle = dlopen(loaderPath.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(path(), ": cannot load: ", dlerror());
  auto entry = reinterpret_cast<tinyc_entry_function>(dlsym(handle, TINYC_ENTRY_SYMBOL));
  if (!entry)
    fail(path(), ": tinyc did not make this library: it has no symbol " TINYC_ENTRY_SYMBOL);
  model = entry();
  if (model->abi_version != TINYC_ABI_VERSION || !TINYC_HAS(model->api, list_devices))
    fail(path(), ": was made by a version of tinyc whose interface differs from that of this "
                 "runner (" TINYC_VERSION "); compile the model again");
}

void Library::require(tinyc_use use) const {
  if (info().uses & use)
    return;
  if (use == TINYC_USE_PREDICT)
    fail(path(), ": the model has no \"outputs\", so it cannot predict");
  fail(path(), ": the model has no \"train\" recipe, so it can only predict");
}

std::vector<Input> Library::inputsFor(tinyc_use use) const {
  std::vector<Input> described;
  for (const tinyc_tensor *input : inputs()) {
    int64_t classes = classFactsOf(*input).classes;
    described.push_back({input->name, typeOf(*input), shapeOf(*input), (input->uses & use) != 0,
                         classes, (input->uses & TINYC_USE_PREDICT) != 0 && classes == 0});
  }
  return described;
}

int64_t Library::countValues(tinyc_role role) const {
  int64_t count = 0;
  for (const tinyc_tensor *tensor : state())
    if (tensor->role == role)
      count += elementsOf(shapeOf(*tensor));
  return count;
}

Library::Devices Library::devices() const {
  Devices devices;
  std::array<char, TINYC_MESSAGE_BYTES> message{};
  auto add = [](void *user, const tinyc_device *device) {
    std::memcpy(&static_cast<Devices *>(user)->list.emplace_back(), device,
                std::min(device->size, sizeof *device));
  };
  if (tinyc_list_devices(model, add, &devices, message.data(), message.size()) != TINYC_OK)
    devices.problem = message.data();
  return devices;
}

Session Library::createSession(const Options &options, const tinyc_collectives *ranks) const {
  auto settings = sized<tinyc_options>();
  settings.seed = options.seed.value_or(0);
  settings.threads = options.threads;
  settings.collectives = ranks;
  if (options.device)
    settings.device = TINYC_DEVICE(std::min(*options.device, INT64_MAX - 1));
  Session session = [&] {
    try {
      return Session(model, settings);
    } catch (const SessionError &error) {
      fail(path(), ": ", error.what());
    }
  }();
  if (options.rateScale)
    session.set_rate_scale(*options.rateScale);
  return session;
}

int64_t rowsPerStep(const Session &session) {
  return session.info().batch * session.info().accumulate * session.progress().ranks;
}

int64_t countSteps(const Session &session, int64_t steps, int64_t epochs, int64_t rows) {
  if (steps == 0 && __builtin_mul_overflow(epochs, rows / rowsPerStep(session), &steps))
    failUsage(epochs, " epochs are more steps than can be counted");
  return steps;
}

ClassFacts classFactsOf(const tinyc_tensor &tensor) {
  if (!TINYC_HAS(&tensor, label_input) || tensor.classes == 0)
    return {};
  return {tensor.classes, tensor.prediction, tensor.class_axis, tensor.label_input};
}

Scalar typeOf(const tinyc_tensor &tensor) {
  switch (tensor.dtype) {
  case TINYC_I64:
    return Scalar::I64;
  case TINYC_I32:
    return Scalar::I32;
  case TINYC_U8:
    return Scalar::U8;
  case TINYC_BOOL:
    return Scalar::Bool;
  default:
    return Scalar::F32;
  }
}

Shape shapeOf(const tinyc_tensor &tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

} // namespace tinyc::run
