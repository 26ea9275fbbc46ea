#include "tools/tinyc-run/Options.h"

#include "tinyc/runtime.h"
#include "tools/tinyc-run/support/OptionGroup.h"

#include <CLI/CLI.hpp>

namespace tinyc::run {
namespace {

/// Declares one command's options.
class Declarer {
public:
  Declarer(CLI::App &command, Options &options) : command(command), options(options) {}

  void train() {
    group = {command, "Data"};
    options.data.declareTraining(group);
    options.data.declareEvaluation(group);

    group = {command, "The run"};
    length();
    group.count("--stop-after", options.stopAfter,
                "Stop once N steps are done, the length unchanged");
    group.value("--eval-every", "N|epoch", "Evaluate at this interval, not the recipe's",
                [&into = options.evalEvery](const std::string &text) {
                  into = text == "epoch" ? TINYC_EVERY_EPOCH
                                         : parseNumberOption<int64_t>("--eval-every", text, 1);
                });
    group.count("--eval-from", options.evalFrom, "Skip the evaluations before step N", 0);
    group.text("--stop-at", "CONDITION", options.stopAt,
               "Stop at the first evaluation that meets it, such as 'accuracy>=0.9'");
    group.text("--require", "CONDITION", options.require,
               "Exit with status 3 unless the last evaluation meets it");
    rateScale();
    session();

    group = {command, "State"};
    weights();
    CLI::Option *save =
        group.text("--save", "FILE", options.save, "Write the weights, as safetensors");
    group
        .text("--save-best", "METRIC:max|min", options.saveBest,
              "Have --save keep the weights of the best evaluation")
        ->needs(save);
    group
        .flag("--save-trained", options.saveTrained,
              "Have --save leave out the frozen tensors that --load gave")
        ->needs(save);
    group.text("--save-grads", "FILE", options.saveGradients,
               "Write the last step's gradients; needs tinyc --keep-grads");
    CLI::Option *checkpoint = group.text(
        "--checkpoint", "FILE", options.checkpoint,
        "Write all state at each evaluation, at the end and on a signal; {step} keeps each");
    group.count("--checkpoint-every", options.checkpointEvery, "Write it every N steps instead")
        ->needs(checkpoint);
    group.text("--resume", "FILE", options.resume, "Continue from a checkpoint");
    group.flag("--overwrite", options.overwrite,
               "Replace an earlier run's checkpoint and best weights");

    group = {command, "Watching"};
    group.text("--log", "FILE", options.log, "Write a JSON line per step and per evaluation");
    group.text("--tensorboard", "DIR", options.tensorboard, "Write TensorBoard events");
    group.flag("--quiet", options.quiet, "Show no progress");
  }

  void eval() {
    inference();
    group.text("--require", "CONDITION", options.require,
               "Exit with status 3 unless this holds, such as 'loss<=0.2'");
  }

  void predict() {
    inference();
    group
        .text("-o,--output,--out", "FILE", options.out,
              "Write the outputs here: as a table if the name ends in .csv or .tsv, or else as "
              "safetensors")
        ->required();
  }

  void bench() {
    group.value("--seconds", "S", "How long to measure (default 3)",
                [&into = options.seconds](const std::string &text) {
                  into = parseNumberOption<double>("--seconds", text, 0);
                });
    group.flag("--profile", options.profile, "Also time each kernel, against this machine's peaks");
    length();
    group.count("--rows", options.rows,
                "The real data's rows, to estimate a run counted in epochs");
    rateScale();
    session();
    weights();
    group = {command, "Real data, in place of random data"};
    options.data.declareTraining(group);
  }

  void info() { group.flag("--json", options.json, "Print JSON"); }

private:
  void length() {
    CLI::Option *steps =
        group.count("--steps", options.steps, "The run's length, not the recipe's");
    group.count("--epochs", options.epochs, "Likewise, in epochs")->excludes(steps);
  }

  void rateScale() {
    group.value("--lr-scale", "X", "Multiply every learning rate (default 1)",
                [&into = options.rateScale](const std::string &text) {
                  into = parseNumberOption<double>("--lr-scale", text, 0);
                });
  }

  void session() {
    group.count("--seed", options.seed, "The seed of every random number (default 0)", 0);
    group.count("--threads", options.threads, "Default: this process's share of the cores");
    group.count("--device", options.device, "A GPU that `info` lists (default: a discrete one)", 0);
  }

  void weights() {
    CLI::Option *load =
        group.list("--load", "FILE",
                   "Read weights: safetensors, an index of shards or their folder; may be repeated",
                   [&into = options.load](const std::string &text) {
                     checkGiven("--load", text);
                     into.push_back(text);
                   });
    group
        .flag("--load-partial", options.loadPartial,
              "Skip missing, extra and misshapen tensors, and match names under a prefix")
        ->needs(load);
  }

  void inference() {
    options.data.declareInference(group);
    session();
    weights();
    group.text("--resume", "FILE", options.resume, "Take the weights from a checkpoint");
  }

  CLI::App &command;
  Options &options;
  OptionGroup group{command, "Options"};
};

struct CommandEntry {
  Command command;
  const char *name, *help;
  void (Declarer::*declare)();
};

constexpr std::array<CommandEntry, 5> commands = {{
    {Command::Train, "train", "Train the model", &Declarer::train},
    {Command::Eval, "eval", "Print the loss and the metrics over some data", &Declarer::eval},
    {Command::Predict, "predict", "Write the outputs for every row of some data",
     &Declarer::predict},
    {Command::Bench, "bench", "Time a training step", &Declarer::bench},
    {Command::Info, "info", "Describe the model", &Declarer::info},
}};

[[noreturn]] void failCommand(std::string_view problem) {
  failUsage(problem, "; begin with one of ", join(commands, ", ", &CommandEntry::name),
            ", or --help");
}

/// Starts from the first argument that was not understood, since later faults follow from it.
[[noreturn]] void failParsing(const CLI::App &app, const CLI::ParseError &error) {
  if (!app.remaining().empty())
    failCommand(quote(app.remaining().front()) + " is no command");
  if (app.get_subcommands().empty())
    failCommand(error.what());
  const CLI::App &command = *app.get_subcommands().front();
  std::string help = concat("; see ", app.get_name(), " ", command.get_name(), " --help");
  std::vector<std::string> strays = command.remaining();
  std::erase(strays, "--");
  if (strays.empty())
    failUsage(error.what(), help);
  const std::string &stray = strays.front();
  if (stray.starts_with('-'))
    failUsage(command.get_name(), " has no option ", quote(stray), help);
  failUsage(quote(stray), " belongs to no option",
            command.get_option_no_throw("--data") ? "; each file needs its own --data" : "", help);
}

} // namespace

void Options::dropOutputs() {
  for (std::string *output : {&save, &saveBest, &saveGradients, &checkpoint, &log, &tensorboard})
    output->clear();
  quiet = true;
}

std::optional<Options> parseOptions(int argc, char **argv, bool takesLibrary) {
  Options options;
  CLI::App app(takesLibrary ? "Runs a library that tinyc made." : "A model that tinyc compiled.",
               program_invocation_short_name);
  app.set_version_flag("--version", "tinyc-run " TINYC_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.footer("Exit status: 0 done, 1 bad input or a failure, 2 wrong usage, 3 --require not met.");
  for (const CommandEntry &entry : commands) {
    CLI::App &command = *app.add_subcommand(entry.name, entry.help);
    command.callback([&] { options.command = entry.command; });
    if (takesLibrary)
      command.add_option("LIB", options.library, "A shared library that tinyc made")
          ->required()
          ->type_name("");
    (Declarer(command, options).*entry.declare)();
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError &error) {
    failParsing(app, error);
  }
  if (app.get_subcommands().empty())
    failCommand("no command is given");
  return options;
}

} // namespace tinyc::run
