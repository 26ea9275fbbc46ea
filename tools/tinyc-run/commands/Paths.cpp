#include "tools/tinyc-run/commands/Paths.h"

#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/tables/CsvWriter.h"

#include <algorithm>
#include <filesystem>

namespace tinyc::run {

static constexpr std::string_view stepField = "{step}";

/// Such a name would mislead, or is that of a file that was not meant to be replaced.
static void checkNamesNoOtherFormat(std::string_view option, const std::string &path) {
  constexpr std::array others = {".csv", ".tsv", ".txt",  ".json", ".jsonl",  ".npy",
                                 ".npz", ".pt",  ".pth",  ".onnx", ".h5",     ".gz",
                                 ".so",  ".xls", ".xlsx", ".ods",  ".parquet"};
  std::string extension = std::filesystem::path(path).extension();
  if (std::ranges::find(others, lowerCase(extension)) != others.end())
    failUsage(path, ": ", option, " writes safetensors, not ", extension,
              "; end the name with .safetensors");
}

static void checkNamesPredictionFormat(const std::string &path) {
  std::string extension = lowerCase(std::filesystem::path(path).extension().string());
  // Not every dot starts a format's name: think of `rate-0.5`, or of what mktemp makes.
  bool namesFormat =
      extension.size() > 1 && extension.size() <= 8 && extension[1] >= 'a' && extension[1] <= 'z';
  if (namesFormat && !delimiterForName(path))
    failUsage(path, ": predict writes .csv, .tsv or .safetensors, not ", extension);
}

std::string checkpointPath(std::string pattern, int64_t step) {
  for (size_t at = 0; (at = pattern.find(stepField, at)) != std::string::npos;)
    pattern.replace(at, stepField.size(), concat(step));
  return pattern;
}

void checkOutputs(const Library &library, const Options &options) {
  struct Use {
    std::string_view role;
    std::string path;
    /// The role of a file that it is meant to replace.
    std::string_view successorOf = {};
  };
  std::vector<Use> taken = {{"the library", library.path()}, {"--resume", options.resume}};
  for (const std::string &path : options.load)
    taken.push_back({"--load", path});
  std::vector<Input> inputs = library.inputsFor(TINYC_USE_TRAIN);
  for (const auto *sources : {&options.data.sources, &options.data.evalSources})
    for (const Source &source : *sources)
      taken.push_back({"the data", bindSource(source, inputs).path});

  if (std::filesystem::path(options.checkpoint).parent_path().string().find(stepField) !=
      std::string::npos)
    failUsage("--checkpoint: {step} belongs in the file's name, not in a folder's");
  for (const Use &output :
       {Use{"--save", options.save, "--load"}, Use{"--save-grads", options.saveGradients},
        Use{"--checkpoint", options.checkpoint, "--resume"}, Use{"--log", options.log},
        Use{"--out", options.out}}) {
    if (output.path.empty())
      continue;
    for (const Use &other : taken)
      if (!other.path.empty() && other.role != output.successorOf &&
          isSameFile(output.path, other.path))
        failUsage(output.path, ": is both ", output.role, " and ", other.role,
                  ", and would be overwritten");
    if (output.role == "--out")
      checkNamesPredictionFormat(output.path);
    else if (output.role != "--log")
      checkNamesNoOtherFormat(output.role, output.path);
    checkWritable(output.path);
    taken.push_back(output);
  }
}

} // namespace tinyc::run
