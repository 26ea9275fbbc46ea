// Several ranks meet before each piece of collective work. One that cannot go on, or would do
// something else than the others, then fails them all instead of leaving them to wait for it.

#include "runtime/safetensors/Format.h"
#include "runtime/session/Session.h"

#include <algorithm>
#include <bit>

namespace tinyc::runtime {
namespace {

tinyc_status hashState(Session &session, int64_t &hash) {
  Checksum checksum;
  for (int64_t i = 0; i < session.info.state_count; ++i) {
    const tinyc_tensor &tensor = *session.info.state[i];
    if (tensor.role == TINYC_ACCUMULATOR)
      continue;
    const abi::Placement &placement = session.program.placements[i];
    const char *bytes = nullptr;
    TINYC_TRY(session.device->view(placement.space, placement.extent, bytes));
    checksum.add(tensor.name, bytes, placement.extent.bytes);
  }
  checksum.add("", reinterpret_cast<const char *>(session.whitened.data()),
               session.whitened.size());
  hash = static_cast<int64_t>(checksum.value());
  return TINYC_OK;
}

/// Steps keep the state equal, so it is compared only after a host has written to it.
tinyc_status compareState(Session &session) {
  Ranks::Term state{"their weights, buffers or optimizer state; load the same file on all", 0,
                    false};
  const tinyc_status status = hashState(session, state.value);
  bool flag = false;
  TINYC_TRY(session.ranks.meet(Ranks::Occasion::State, status, {&state, 1}, flag, session.error));
  session.isStateNew = false;
  return TINYC_OK;
}

int64_t rowsOf(const Binding &binding) { return binding.isBound ? binding.data.rows : 0; }

} // namespace

tinyc_status agree(Session &session, Ranks::Occasion call, tinyc_status status,
                   std::initializer_list<Ranks::Term> particulars) {
  if (!session.ranks.areSeveral())
    return status;
  const tinyc_progress &progress = session.progress;
  const Binding &training = session.training;
  Ranks::Term terms[Ranks::mostTerms] = {
      {"their compiled model: its graph, its options or the architecture that runs",
       session.program.fingerprint, false},
      {"the seed", progress.seed},
      {"the steps done so far", progress.step},
      {"the number of training rows", rowsOf(training)},
      {"the number of evaluation rows", rowsOf(session.evaluation)},
      {"whether the training rows are bound, and whether they are pulled",
       training.isBound + (training.isBound && training.data.pull), false},
      {"the run's length", progress.total_steps},
      {"the rate scale", std::bit_cast<int64_t>(progress.rate_scale), false}};
  Ranks::Term *end = std::find_if(terms, std::end(terms), [](auto &term) { return !term.what; });
  end = std::copy(particulars.begin(), particulars.end(), end);

  bool isStateNew = session.isStateNew;
  TINYC_TRY(session.ranks.meet(call, status, {terms, end}, isStateNew, session.error));
  return isStateNew ? compareState(session) : TINYC_OK;
}

tinyc_status agreeToEnd(Session &session, bool &isEnding) {
  return session.ranks.meet(Ranks::Occasion::Record, TINYC_OK, {}, isEnding, session.error);
}

} // namespace tinyc::runtime
