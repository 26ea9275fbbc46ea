#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/support/Signals.h"

using namespace tinyc::run;

static ExitStatus dispatch(int argc, char **argv) {
  std::optional<Bytes> payload = findPayload();
  std::optional<Options> options = parseOptions(argc, argv, /*takesLibrary=*/!payload);
  if (!options)
    return ExitStatus::Done;
  Library library = payload ? Library::openPayload(*payload) : Library::open(options->library);
  switch (options->command) {
  case Command::Train:
    return train(library, *options);
  case Command::Eval:
    return evaluate(library, *options);
  case Command::Predict:
    return predict(library, *options);
  case Command::Bench:
    return bench(library, *options);
  case Command::Info:
    return describe(library, *options);
  }
  return ExitStatus::WrongUsage;
}

int main(int argc, char **argv) {
  ignoreWriteSignals();
  try {
    return static_cast<int>(dispatch(argc, argv));
  } catch (const Error &error) {
    printMessage("error", error.what());
    return static_cast<int>(error.status);
  } catch (const std::bad_alloc &) {
    printMessage("error", "out of memory");
  } catch (const std::exception &error) {
    printMessage("error", error.what());
  }
  return static_cast<int>(ExitStatus::Failed);
}
