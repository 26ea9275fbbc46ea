// Weights and checkpoints of resumable.json, the runner's note in them, and the step that follows.

#include "runtime/safetensors/Reader.h"
#include "test/sanitizers/Transplant.h"
#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/commands/RunNote.h"

extern "C" const tinyc_model *resumable_model();

namespace tinyc::test {
namespace {

/// With the right checksum, or no changed checkpoint would get past that.
std::string resealed(std::string contents) {
  constexpr size_t digitCount = 16;
  runtime::TensorReader reader;
  runtime::Error error;
  if (reader.read(asFile(contents).c_str(), error) != TINYC_OK)
    return contents;
  const char *stated = reader.findMetadata(runtime::checksumKey);
  const size_t at = stated && strlen(stated) == digitCount ? contents.find(stated) : contents.npos;
  char digits[digitCount + 1];
  std::snprintf(digits, sizeof digits, "%016lx", reader.checksum());
  return at == contents.npos ? contents : contents.replace(at, digitCount, digits);
}

std::string stateOf(tinyc_session *session, const tinyc_info &info) {
  std::string state = std::to_string(tinyc_get_progress(session)->step);
  for (const tinyc_tensor *tensor : std::span(info.state, info.state_count)) {
    std::string bytes(tensor->bytes, 0);
    verify(tinyc_read(session, tensor->name, bytes.data(), bytes.size()) == TINYC_OK);
    state += bytes;
  }
  return state;
}

tinyc_status loadPartial(tinyc_session *session, const char *path, const char **note) {
  return tinyc_load_partial(session, path, note, nullptr);
}

} // namespace

void tryInput(std::string_view contents) {
  static const Transplant transplant(resumable_model());
  const std::string path = asFile(resealed(std::string(contents)));
  auto options = sized<tinyc_options>();
  options.threads = 1;
  const Session owner(transplant.model(), options);
  tinyc_session *session = owner.get();
  for (auto read : {tinyc_load, loadPartial, tinyc_resume}) {
    const std::string before = stateOf(session, owner.info());
    const char *note = nullptr;
    if (read(session, path.c_str(), &note) != TINYC_OK)
      verify(stateOf(session, owner.info()) == before);
    else
      isAccepted([&] { RunNote::parse("input", note).forCheckpoint(); });
  }
  const float rows[] = {1, 2, 4, 8};
  const void *inputs[] = {rows};
  const tinyc_data data = tinyc_rows(std::size(rows), inputs);
  verify(tinyc_bind_training(session, &data) == TINYC_OK);
  tinyc_step(session, nullptr, nullptr);
}

} // namespace tinyc::test
