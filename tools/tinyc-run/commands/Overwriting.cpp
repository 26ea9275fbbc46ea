#include "tools/tinyc-run/commands/Overwriting.h"

#include "runtime/safetensors/Header.h"
#include "runtime/session/Checkpoint.h"
#include "tools/tinyc-run/commands/Paths.h"
#include "tools/tinyc-run/support/File.h"

#include <algorithm>
#include <filesystem>
#include <unistd.h>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

bool hasMetadata(const std::string &path, const char *key) {
  if (!hasContents(path) || access(path.c_str(), R_OK) != 0)
    return false;
  Bytes contents = readFile(path);
  if (!contents.holds(0, runtime::headerStart))
    return false;
  auto length = loadUnaligned<uint64_t>(contents.data());
  runtime::TensorHeader header;
  runtime::Error ignored;
  return length <= runtime::maxHeaderBytes && contents.holds(runtime::headerStart, length) &&
         header.parse({contents.data() + runtime::headerStart, length}, "", ignored) == TINYC_OK &&
         header.findMetadata(key);
}

bool isCheckpoint(const std::string &path) {
  return hasMetadata(path, runtime::checkpoint::versionKey);
}

/// The step for which `pattern` gives `name`, if there is one.
std::optional<int64_t> stepOf(std::string_view name, const std::string &pattern) {
  size_t start = pattern.find("{step}");
  // The pattern may go on with digits of its own.
  for (size_t end = start + 1; end <= name.size(); ++end)
    if (int64_t step = 0;
        std::from_chars(&name[start], name.data() + end, step).ec == std::errc() &&
        checkpointPath(pattern, step) == name)
      return step;
  return std::nullopt;
}

/// The files that `--checkpoint` could replace, by step.
std::vector<std::string> findCheckpoints(const fs::path &pattern) {
  std::map<int64_t, std::string> byStep;
  if (checkpointPath(pattern, 0) == pattern.native()) {
    byStep[0] = pattern;
  } else {
    std::error_code ignored;
    for (const auto &entry : fs::directory_iterator(fs::absolute(pattern).parent_path(), ignored))
      if (auto step = stepOf(entry.path().filename().native(), pattern.filename()))
        byStep[*step] = checkpointPath(pattern, *step);
  }
  std::vector<std::string> found;
  for (const auto &[step, path] : byStep)
    if (hasContents(path))
      found.push_back(path);
  return found;
}

void checkCheckpoints(const Options &options) {
  std::vector<std::string> found = findCheckpoints(options.checkpoint);
  auto isResumed = [&](const std::string &path) {
    return !options.resume.empty() &&
           (isSameFile(path, options.resume) || haveEqualContents(path, options.resume));
  };
  if (found.empty() || std::ranges::any_of(found, isResumed))
    return;
  const std::string &latest = found.back();
  if (!isCheckpoint(latest))
    fail(latest, ": exists, and is no checkpoint that --resume could continue; give --checkpoint "
                 "another name, or replace the file with --overwrite");
  fail(latest, ": is the checkpoint of ",
       options.resume.empty() ? "an earlier run"
                              : "another run, or of another step than " + options.resume,
       "; continue it with --resume ", latest,
       ", replace it with --overwrite, or give --checkpoint another name");
}

/// `loaded` may be a folder or an index, whose files lie in that folder or beside it.
bool isAmong(const std::string &path, const std::string &loaded) {
  fs::path folder = fs::absolute(path).parent_path();
  return isSameFile(path, loaded) || isSameFile(folder / "", fs::absolute(loaded) / "") ||
         (loaded.ends_with(".json") && isSameFile(folder, fs::absolute(loaded).parent_path()));
}

void checkBaseIsKept(const Options &options) {
  for (const std::string &loaded : options.load)
    if (isAmong(options.save, loaded) && hasContents(options.save) &&
        !hasMetadata(options.save, runtime::weights::trainedOnlyKey))
      failUsage(options.save, ": has the frozen weights that --save-trained leaves out; give "
                              "--save another name");
}

} // namespace

void checkNothingIsLost(const Options &options) {
  if (options.saveTrained && !options.save.empty())
    checkBaseIsKept(options);
  if (options.overwrite)
    return;
  if (!options.checkpoint.empty())
    checkCheckpoints(options);
  for (auto [option, path] : {std::pair{"--save", &options.save},
                              {"--save-grads", &options.saveGradients},
                              {"--log", &options.log}})
    if (isCheckpoint(*path))
      fail(*path, ": is a checkpoint, which --resume can continue; give ", option,
           " another name, or replace it with --overwrite");
  // These belong with a checkpoint, though it has another name or was never written.
  if (!options.saveBest.empty() && !options.checkpoint.empty() && options.resume.empty() &&
      hasContents(options.save))
    fail(options.save, ": may hold an earlier run's best weights; continue that run with --resume, "
                       "replace them with --overwrite, or give --save another name");
}

bool haveEqualContents(const std::string &first, const std::string &second) {
  return hasContents(first) && hasContents(second) &&
         readFile(first).view() == readFile(second).view();
}

bool hasContents(const std::string &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored);
}

} // namespace tinyc::run
