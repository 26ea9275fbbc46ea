#include "dialects/tiny/Scan.h"

#include "frontends/dsl/ops/Shared.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tinyc {

using namespace dsl;

/// No call is under way while `body` runs, so that its ops have their own places.
Scanned scan(const std::vector<Tensor> &carry, const std::vector<Tensor> &sequences,
             const ScanBody &body, ScanOptions options, const Place &place) {
  Trace &trace = Trace::current(place);
  std::optional<tiny::ScanBuilder> loop;
  std::vector<Tensor> carried, entries;
  std::vector<Value> arguments;
  const llvm::SaveAndRestore outerIteration(trace.iteration);
  {
    Call call("scan", place);
    call.require(options.length || !sequences.empty(), "give a sequence or a 'length'");
    const int64_t length = options.length ? *options.length : sequences[0].size(options.dim);
    call.requireWithin("length", length, 1);
    loop.emplace(call.builder(), length, options.reverse);
    for (Tensor initial : carry) {
      carried.push_back(call.wrap(arguments.emplace_back(loop->carry(call.value(initial)))));
    }
    for (Tensor sequence : sequences) {
      call.require(sequence.size(options.dim) == length, "the loop has ", length,
                   " iterations, but axis ", options.dim, " of the sequence ", sequence,
                   " differs");
      Tensor leading = moveAxis(sequence, call.axis(options.dim, sequence), 0);
      entries.push_back(call.wrap(loop->entry(call.value(leading))));
    }
    Tensor own = call.wrap(loop->entry(call.value(arange(length))));
    trace.iteration = trace.iteration.defined() ? trace.iteration * length + own : own;
  }
  const Scanned step = body(carried, entries);

  Call call("scan", place);
  call.require(step.carry.size() == carry.size(), "the body takes ", carry.size(),
               " carried values, but gives ", step.carry.size());
  for (auto [argument, before, after] : llvm::zip(arguments, carried, step.carry)) {
    call.require(before.shape() == after.shape() && before.dtype() == after.dtype(),
                 "the body turns a carried value from ", before.dtype(), " ", before, " into ",
                 after.dtype(), " ", after);
    loop->update(argument, call.value(after));
  }
  for (Tensor value : step.stacked)
    loop->stack(call.value(value));
  tiny::ScanOp op = loop->finish();
  Scanned results;
  for (Value last : op.getFinals())
    results.carry.push_back(call.result(last));
  for (Value stacked : op.getStacks())
    results.stacked.push_back(
        call.result(moveAxis(call.wrap(stacked), 0, call.axis(options.dim, call.wrap(stacked)))));
  return results;
}

} // namespace tinyc
