#include "tools/tinyc-run/commands/RunNote.h"

#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {

static constexpr const char *versionKey = "tinyc-run";
static constexpr int version = 1;

std::string RunNote::serialize() const {
  Json note = {{versionKey, version}, {"rows", rows}, {"evaluation_due", evaluationDue}};
  // Names that are not UTF-8 would come back changed.
  if (Json names = {{"classes", conventions.classes}, {"columns", conventions.leftoverColumns}};
      parseJson(toText(names)) == names)
    note["names"] = names;
  if (lastEvaluation)
    note["last"] = lastEvaluation->toJson();
  if (best) {
    note["best"] = best->toJson();
    note["goal"] = goal;
    note["best_path"] = bestPath;
  }
  return toText(note);
}

RunNote RunNote::parse(const std::string &origin, const std::string &text) {
  Json json = parseJson(text);
  RunNote note;
  if (!json.contains(versionKey))
    return note;
  if (json[versionKey] != version)
    fail(origin, ": the checkpoint was written by a newer tinyc-run");
  try {
    note.rows = json.at("rows");
    note.evaluationDue = json.at("evaluation_due");
    if (json.contains("names")) {
      json["names"].at("classes").get_to(note.conventions.classes);
      json["names"].at("columns").get_to(note.conventions.leftoverColumns);
    }
    if (json.contains("last"))
      note.lastEvaluation = Record::evaluationFrom(json["last"]);
    if (json.contains("best")) {
      note.best = Record::evaluationFrom(json["best"]);
      note.goal = json.at("goal");
      note.bestPath = json.at("best_path");
    }
  } catch (const Json::exception &) {
    fail(origin, ": the checkpoint's note is damaged: ", quote(text));
  }
  return note;
}

} // namespace tinyc::run
