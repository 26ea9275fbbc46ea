#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/Bytes.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"

#include <fcntl.h>
#include <optional>
#include <unistd.h>

namespace tinyc::run {
namespace {

/// The part of a log that a resumed run will not write again.
struct Kept {
  size_t length = 0;
  bool lacksLineEnd = false;
};

Kept findKept(const std::string &path, const Start &start) {
  if (!start.isResumed || isStream(path) || access(path.c_str(), F_OK) != 0)
    return {};
  Bytes contents = readFile(path);
  std::string_view text = contents.view();
  Kept kept;
  for (size_t line = 1; kept.length < text.size(); ++line) {
    std::string_view entry = text.substr(kept.length, text.find('\n', kept.length) - kept.length);
    bool isEnded = kept.length + entry.size() < text.size();
    if (entry.find_first_not_of(" \t\r") != std::string_view::npos) {
      Json record = parseJson(entry);
      // A kill leaves the start of a record, and a power cut may leave zeros.
      bool startsOneRecord = entry.front() == '{' && entry.find('\r') == std::string_view::npos;
      if (record.is_discarded() && !isEnded && (startsOneRecord || entry.front() == '\0'))
        break;
      if (!record.contains("step") || !record["step"].is_number_integer())
        fail(path, ": line ", line, ": cannot continue this log: the line is not a record");
      int64_t step = record["step"];
      if (step > start.step ||
          (step == start.step && start.evaluationDue && record["event"] == "eval"))
        break;
    }
    kept = {kept.length + entry.size() + isEnded, !isEnded};
  }
  return kept;
}

class Log : public Monitor {
public:
  Log(const std::string &path, const Start &start) : path(path), kept(findKept(path, start)) {}

  void write(const Record &record) override {
    if (!file) {
      file.emplace(path, O_WRONLY | O_CREAT | O_APPEND);
      if (!isStream(path) && ftruncate(file->descriptor(), static_cast<off_t>(kept.length)) != 0)
        failSystem(path, "write");
      if (kept.lacksLineEnd)
        file->write("\n");
    }
    file->write(toText(record.toJson()) + "\n");
  }

  void sync() override {
    if (file)
      file->sync();
  }

private:
  std::string path;
  Kept kept;
  std::optional<File> file;
};

} // namespace

std::unique_ptr<Monitor> makeLog(const std::string &path, const Start &start) {
  return std::make_unique<Log>(path, start);
}

} // namespace tinyc::run
