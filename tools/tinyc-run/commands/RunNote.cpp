#include "tools/tinyc-run/commands/RunNote.h"

#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {
namespace {

constexpr const char *versionKey = "tinyc-run";
constexpr int version = 1;

/// Gives the file's note.
std::string loadWeights(Session &session, const Options &options) {
  if (!options.loadPartial)
    return session.load(options.load);
  auto [note, skipped] = session.load_partial(options.load);
  for (std::string_view line : split(skipped, '\n'))
    if (!line.empty())
      warn(options.load, ": skipped: ", line);
  return note;
}

} // namespace

std::string RunNote::forCheckpoint() const {
  Json note = {{versionKey, version},
               {"rows", rows},
               {"ranks", ranks},
               {"evaluation_due", evaluationDue},
               {"names", conventions.toJson()}};
  if (lastEvaluation)
    note["last"] = lastEvaluation->toJson();
  if (best) {
    note["best"] = best->toJson();
    note["goal"] = goal;
    note["best_path"] = bestPath;
  }
  return toText(note);
}

std::string RunNote::forWeights() const {
  if (conventions.toJson().empty())
    return "";
  return toText({{versionKey, version}, {"names", conventions.toJson()}});
}

RunNote RunNote::parse(const std::string &origin, const std::string &text) {
  Json json = parseJson(text);
  RunNote note;
  if (!json.contains(versionKey))
    return note;
  if (json[versionKey] > version)
    fail(origin, ": was written by a newer tinyc-run");
  try {
    note.conventions = Conventions::fromJson(json.at("names"));
    note.rows = json.value("rows", note.rows);
    note.ranks = json.value("ranks", note.ranks);
    note.evaluationDue = json.value("evaluation_due", note.evaluationDue);
    if (json.contains("last"))
      note.lastEvaluation = Record::evaluationFrom(json["last"]);
    if (json.contains("best")) {
      note.best = Record::evaluationFrom(json["best"]);
      note.goal = json.at("goal");
      note.bestPath = json.at("best_path");
    }
  } catch (const Json::exception &) {
    fail(origin, ": the note in its metadata is damaged: ", quote(text));
  }
  return note;
}

RunNote restore(Session &session, const Options &options) {
  // A checkpoint holds newer weights, so the command that began a run can also resume it.
  if (!options.resume.empty())
    return RunNote::parse(options.resume, session.resume(options.resume));
  RunNote note;
  if (!options.load.empty())
    note.conventions = RunNote::parse(options.load, loadWeights(session, options)).conventions;
  // Fine-tuning is for other classes.
  if (options.loadPartial && options.command == Command::Train)
    note.conventions.forgetClasses();
  return note;
}

} // namespace tinyc::run
