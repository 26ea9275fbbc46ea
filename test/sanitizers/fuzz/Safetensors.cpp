// Safetensors files, as data and as weights. The two readers must agree on which are well formed,
// and their header must be JSON to another parser too.

#include "runtime/safetensors/Reader.h"
#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/support/Json.h"

void tinyc::test::tryInput(std::string_view contents) {
  runtime::TensorReader weights;
  runtime::Error error;
  const bool isWellFormed = weights.read(asFile(contents).c_str(), error) == TINYC_OK;
  if (const Bytes file = asBytes(contents); isSafetensors(file))
    verify(isAccepted([&] { convertEach(readSafetensors("input", file)); }) == isWellFormed);
  if (!isWellFormed)
    return;
  weights.isIntact();
  try {
    const auto length = loadUnaligned<uint64_t>(&contents.front());
    const Json header = Json::parse(contents.substr(runtime::headerStart, length));
    for (const runtime::StoredTensor &tensor : weights.tensors())
      verify(header.at(tensor.name).at("data_offsets") == Json{tensor.begin, tensor.end});
  } catch (const Json::out_of_range &failure) {
    constexpr int numberOverflow = 406; // In a member that we skip.
    verify(failure.id == numberOverflow);
  }
}
