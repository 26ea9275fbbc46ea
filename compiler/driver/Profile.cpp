#include "compiler/driver/Profile.h"

#include "compiler/support/TemporaryFolder.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/DynamicLibrary.h"

#include <random>

using llvm::createStringError;
using llvm::sys::DynamicLibrary;

namespace tinyc::compiler {
namespace {

/// Floats are random. All else is zero, which as an index is always in range.
struct Tensors {
  Tensors(llvm::ArrayRef<const tinyc_tensor *> tensors, int64_t rows) {
    std::minstd_rand generator; // NOLINT(bugprone-random-generator-seed): every trial must agree
    for (const tinyc_tensor *tensor : tensors) {
      auto &own = values.emplace_back(
          llvm::divideCeil(tensor->bytes * (tensor->per_row ? rows : 1), sizeof(float)));
      if (tensor->dtype == TINYC_F32)
        std::ranges::generate(own, [&] { return std::generate_canonical<float, 24>(generator); });
      pointers.push_back(own.data());
    }
  }

  std::vector<std::vector<float>> values;
  std::vector<void *> pointers;
};

llvm::Expected<Profile> profileSession(tinyc_session *session, const tinyc_info &info) {
  constexpr int calls = 6;
  const bool trains = info.uses & TINYC_USE_TRAIN;
  const int64_t rows = trains ? info.batch * info.accumulate : info.eval_batch;
  const Tensors inputs({info.inputs, static_cast<size_t>(info.input_count)}, rows);
  const Tensors outputs({info.outputs, static_cast<size_t>(info.output_count)}, rows);
  const tinyc_data data = tinyc_rows(rows, inputs.pointers.data());
  if (trains && (tinyc_set_rate_scale(session, 0) ||
                 (info.input_count && tinyc_initialize_from_data(session, &data))))
    return createStringError(tinyc_message(session));

  Profile profile;
  std::vector<double> least(info.kernel_count, INFINITY), seconds(info.kernel_count);
  tinyc_profile(session, seconds.data());
  for (int call = 0; call < calls; ++call) {
    const tinyc_record *record = nullptr;
    if (trains ? tinyc_step(session, data.inputs, &record)
               : tinyc_predict(session, &data, outputs.pointers.data()))
      return createStringError(tinyc_message(session));
    if (record && call == 0)
      profile.results = {static_cast<float>(record->loss)};
    for (auto [own, latest] : llvm::zip(least, seconds))
      own = std::min(own, std::exchange(latest, 0));
  }
  for (auto [index, values] : llvm::enumerate(outputs.values))
    if (!trains && info.outputs[index]->dtype == TINYC_F32)
      llvm::append_range(profile.results, values);
  for (auto [index, own] : llvm::enumerate(least))
    profile.seconds[info.kernels[index]->function].push_back(own);
  return profile;
}

} // namespace

llvm::Expected<Profile> profileOnce(const Program &program) {
  llvm::Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string path = folder->pathOf("trial.so");
  if (llvm::Error error = writePackage(program, PackageKind::SharedLibrary, path))
    return error;
  std::string problem;
  DynamicLibrary library = DynamicLibrary::getLibrary(path.c_str(), &problem);
  if (!library.isValid())
    return createStringError(problem);
  tinyc_session *session = nullptr;
  const llvm::scope_exit close([&] {
    tinyc_destroy(session);
    DynamicLibrary::closeLibrary(library);
  });

  const tinyc_model *model =
      reinterpret_cast<tinyc_entry_function>(library.getAddressOfSymbol(TINYC_ENTRY_SYMBOL))();
  char message[TINYC_MESSAGE_BYTES];
  if (tinyc_create(model, nullptr, &session, message, sizeof message))
    return createStringError(message);
  return profileSession(session, *tinyc_describe(model));
}

} // namespace tinyc::compiler
