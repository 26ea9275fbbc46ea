#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/support/Signals.h"

using namespace tinyc::run;

static ExitStatus dispatch(int argc, char **argv, Job &job) {
  std::optional<Bytes> payload = findPayload();
  std::optional<Options> options = parseOptions(argc, argv, /*takesLibrary=*/!payload);
  if (!options)
    return ExitStatus::Done;
  if (auto command = static_cast<int64_t>(options->command); job.largest(command) != command)
    failUsage("the ranks were given different commands");
  if (!job.leads()) {
    options->dropOutputs();
    muteWarnings();
  }
  Library library = payload ? Library::openPayload(*payload) : Library::open(options->library);
  switch (options->command) {
  case Command::Train:
    return train(library, *options, job);
  case Command::Eval:
    return evaluate(library, *options, job);
  case Command::Bench:
    return bench(library, *options, job);
  case Command::Predict:
    return job.leads() ? predict(library, *options) : ExitStatus::Done;
  case Command::Info:
    return job.leads() ? describe(library, *options) : ExitStatus::Done;
  }
  return ExitStatus::WrongUsage;
}

int main(int argc, char **argv) {
  ignoreWriteSignals();
  // It outlives the message, since a launcher ends all ranks as soon as one has left with an error.
  std::optional<Job> job;
  try {
    ExitStatus status = ExitStatus::Done;
    job.emplace().together([&] { status = dispatch(argc, argv, *job); });
    return static_cast<int>(status);
  } catch (const Error &error) {
    if (*error.what())
      printMessage("error", error.what());
    return static_cast<int>(error.status);
  }
}
