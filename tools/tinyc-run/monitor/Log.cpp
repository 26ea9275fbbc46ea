#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/Bytes.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"

#include <fcntl.h>
#include <optional>
#include <unistd.h>

namespace tinyc::run {
namespace {

/// The length of the part of a log that a resumed run will not write again.
size_t lengthToKeep(const std::string &path, const Start &start) {
  if (!start.isResumed || isStream(path) || access(path.c_str(), F_OK) != 0)
    return 0;
  Bytes contents = readFile(path);
  std::string_view text = contents.view();
  size_t kept = 0;
  // A last line without its end was cut short by a kill.
  for (size_t line = 1, end = 0; (end = text.find('\n', kept)) != std::string_view::npos; ++line) {
    if (std::string_view entry = text.substr(kept, end - kept); !entry.empty() && entry != "\r") {
      Json record = parseJson(entry);
      if (!record.contains("step") || !record["step"].is_number_integer())
        fail(path, ": line ", line, ": cannot continue this log: the line is not a record");
      int64_t step = record["step"];
      if (step > start.step ||
          (step == start.step && start.evaluationDue && record["event"] == "eval"))
        break;
    }
    kept = end + 1;
  }
  return kept;
}

class Log : public Monitor {
public:
  Log(const std::string &path, const Start &start) : path(path), kept(lengthToKeep(path, start)) {}

  void write(const Record &record) override {
    if (!file) {
      file.emplace(path, O_WRONLY | O_CREAT | O_APPEND);
      if (!isStream(path) && ftruncate(file->descriptor(), static_cast<off_t>(kept)) != 0)
        failSystem(path, "write");
    }
    file->write(toText(record.toJson()) + "\n");
  }

  void sync() override {
    if (file)
      file->sync();
  }

private:
  std::string path;
  size_t kept;
  std::optional<File> file;
};

} // namespace

std::unique_ptr<Monitor> makeLog(const std::string &path, const Start &start) {
  return std::make_unique<Log>(path, start);
}

} // namespace tinyc::run
