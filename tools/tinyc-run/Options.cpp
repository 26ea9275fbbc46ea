#include "tools/tinyc-run/Options.h"

#include "tinyc/runtime.h"
#include "tools/tinyc-run/support/Error.h"

#include <CLI/CLI.hpp>
#include <cmath>

namespace tinyc::run {
namespace {

/// Catches an unset shell variable, and a value left out before the next option.
void checkGiven(std::string_view option, const std::string &value) {
  if (value.empty())
    failUsage(option, " was given an empty value");
  if (value == "-")
    failUsage(option, " does not take '-'; name a file, such as /dev/stdin or /dev/stdout");
  if (value.starts_with("--"))
    failUsage(option, " needs a value before ", quote(value));
}

/// Declares one command's options. It reads numbers itself, since CLI11 takes `010` for octal.
class Declarer {
public:
  Declarer(CLI::App &command, Options &options) : command(command), options(options) {}

  void train() {
    group = "Data";
    data("--data", "--text", options.data, "Training rows");
    data("--eval-data", "--eval-text", options.evalData, "Evaluation rows");
    reading();

    group = "The run";
    length();
    count("--stop-after", options.stopAfter, "Stop once N steps are done, the length unchanged");
    value("--eval-every", "N|epoch", "Evaluate at this interval, not the recipe's",
          [&into = options.evalEvery](const std::string &text) {
            into = text == "epoch" ? TINYC_EVERY_EPOCH : parse<int64_t>("--eval-every", text, 1);
          });
    count("--eval-from", options.evalFrom, "Skip the evaluations before step N", 0);
    text("--stop-at", "CONDITION", options.stopAt,
         "Stop at the first evaluation that meets it, such as 'accuracy>=0.9'");
    text("--require", "CONDITION", options.require,
         "Exit with status 3 unless the last evaluation meets it");
    rateScale();
    session();

    group = "State";
    weights();
    CLI::Option *save = text("--save", "FILE", options.save, "Write the weights, as safetensors");
    text("--save-best", "METRIC:max|min", options.saveBest,
         "Have --save keep the weights of the best evaluation")
        ->needs(save);
    text("--save-grads", "FILE", options.saveGradients,
         "Write the last step's gradients; needs tinyc --keep-grads");
    CLI::Option *checkpoint =
        text("--checkpoint", "FILE", options.checkpoint,
             "Write all state at each evaluation, at the end and on a signal; {step} keeps each");
    count("--checkpoint-every", options.checkpointEvery, "Write it every N steps instead")
        ->needs(checkpoint);
    text("--resume", "FILE", options.resume, "Continue from a checkpoint");

    group = "Watching";
    text("--log", "FILE", options.log, "Write a JSON line per step and per evaluation");
    text("--tensorboard", "DIR", options.tensorboard, "Write TensorBoard events");
    flag("--quiet", options.quiet, "Show no progress");
  }

  void eval() {
    inference();
    text("--require", "CONDITION", options.require,
         "Exit with status 3 unless this holds, such as 'loss<=0.2'");
  }

  void predict() {
    inference();
    text("-o,--output,--out", "FILE", options.out, "Write the outputs here, as safetensors")
        ->required();
  }

  void bench() {
    value("--seconds", "S", "How long to measure (default 3)",
          [&into = options.seconds](const std::string &text) {
            into = parse<double>("--seconds", text, 0);
          });
    flag("--profile", options.profile, "Also time each kernel, against this machine's peaks");
    length();
    count("--rows", options.rows, "The real data's rows, to estimate a run counted in epochs");
    rateScale();
    session();
    weights();
    group = "Real data, in place of random data";
    data("--data", "--text", options.data, "Training rows");
    reading();
  }

  void info() { flag("--json", options.json, "Print JSON"); }

private:
  using Setter = std::function<void(const std::string &)>;

  template <typename Number>
  static Number parse(const std::string &option, std::string_view text, int64_t least) {
    Number number{};
    auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || !std::isfinite(number) || number < least)
      failUsage(option, " takes a ", std::is_integral_v<Number> ? "whole " : "",
                "number of at least ", least, ", not ", quote(text));
    return number;
  }

  CLI::Option *value(const std::string &name, const char *kind, const std::string &help,
                     const Setter &set) {
    return command.add_option(name, help)
        ->each(set)
        ->expected(1)
        ->type_name(kind)
        ->group(group)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  CLI::Option *text(const std::string &name, const char *kind, std::string &into,
                    const char *help) {
    return value(name, kind, help, [name, &into](const std::string &text) {
      checkGiven(split(name, ',').back(), text);
      into = text;
    });
  }

  template <typename Target>
  CLI::Option *count(const std::string &name, Target &into, const char *help, int64_t least = 1) {
    return value(name, "N", help, [name, &into, least](const std::string &text) {
      into = parse<int64_t>(name, text, least);
    });
  }

  CLI::Option *flag(const char *name, bool &into, const char *help) {
    return command.add_flag(name, into, help)->group(group);
  }

  void list(const char *name, const char *kind, const std::string &help, const Setter &add) {
    value(name, kind, help, add)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void data(const char *dataName, const char *textName, std::vector<Source> &into,
            const std::string &rows) {
    auto sources = [&](const char *name, const std::string &help, bool isText) {
      list(name, "[NAME=]FILE", help, [name, &into, isText](const std::string &text) {
        checkGiven(name, text);
        into.push_back({text, isText});
      });
    };
    sources(dataName, rows + ": one input's, or a file or folder with several; may be repeated",
            /*isText=*/false);
    sources(textName, rows + " cut from a file's bytes", /*isText=*/true);
  }

  void reading() {
    ReadOptions &into = options.reading;
    value("--resize", "stretch|imagenet", "How images get the input's size (default stretch)",
          [&into](const std::string &text) {
            if (text != "stretch" && text != "imagenet")
              failUsage("--resize takes stretch or imagenet, not ", quote(text));
            into.resize = text == "stretch" ? Resize::Stretch : Resize::ImageNet;
          });
    list("--columns", "NAME=a,b,c", "The columns of a table that an input takes",
         [&into](const std::string &text) {
           size_t equals = text.find('=');
           if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
             failUsage("--columns takes NAME=a,b,c, not ", quote(text));
           for (std::string_view column : split(std::string_view(text).substr(equals + 1), ','))
             into.columns[text.substr(0, equals)].emplace_back(trim(column));
         });
    value("--delimiter", "CHARACTER|tab", "What separates a table's cells (default: detected)",
          [&into](const std::string &text) {
            bool isTab = text == "tab" || text == "\\t";
            if (!isTab && (text.size() != 1 || text == "\""))
              failUsage("--delimiter takes one character or tab, not ", quote(text));
            into.delimiter = isTab ? '\t' : text.front();
          });
    value("--decimal", "point|comma", "A table's decimal mark (default: detected)",
          [&into](const std::string &text) {
            if (text != "point" && text != "comma")
              failUsage("--decimal takes point or comma, not ", quote(text));
            into.decimalMark = text == "point" ? '.' : ',';
          });
  }

  void length() {
    CLI::Option *steps = count("--steps", options.steps, "The run's length, not the recipe's");
    count("--epochs", options.epochs, "Likewise, in epochs")->excludes(steps);
  }

  void rateScale() {
    value("--lr-scale", "X", "Multiply every learning rate (default 1)",
          [&into = options.rateScale](const std::string &text) {
            into = parse<double>("--lr-scale", text, 0);
          });
  }

  void session() {
    count("--seed", options.seed, "The seed of every random number (default 0)", 0);
    count("--threads", options.threads, "Default: this process's share of the cores");
    count("--device", options.device, "A GPU that `info` lists (default: a discrete one)", 0);
  }

  void weights() {
    CLI::Option *load = text("--load", "FILE", options.load, "Read the weights, as safetensors");
    flag("--load-partial", options.loadPartial, "Skip missing, extra and misshapen tensors")
        ->needs(load);
  }

  void inference() {
    data("--data", "--text", options.data, "Rows");
    reading();
    session();
    weights();
    text("--resume", "FILE", options.resume, "Take the weights from a checkpoint");
  }

  CLI::App &command;
  Options &options;
  std::string group = "Options";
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
