#include "tools/tinyc-run/commands/RunNote.h"

#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {
namespace {

constexpr const char *versionKey = "tinyc-run";
constexpr int version = 1;

using Names = std::vector<std::string>;

/// A name that is not UTF-8 becomes a list of bytes, since a string would come back changed.
Json namesToJson(const Names &names) {
  Json list = Json::array();
  for (const std::string &name : names)
    list.push_back(parseJson(toText(name)) == name
                       ? Json(name)
                       : Json(std::vector<uint8_t>(name.begin(), name.end())));
  return list;
}

Names namesFrom(const Json &list) {
  Names names;
  for (const Json &name : list) {
    if (name.is_string()) {
      names.push_back(name);
      continue;
    }
    auto bytes = name.get<std::vector<uint8_t>>();
    names.emplace_back(bytes.begin(), bytes.end());
  }
  return names;
}

Json conventionsToJson(const Conventions &conventions) {
  Json columns = Json::object();
  for (const auto &[input, names] : conventions.columns)
    columns[input] = namesToJson(names);
  return {{"classes", namesToJson(conventions.classes)}, {"columns", columns}};
}

Conventions conventionsFrom(const Json &json) {
  Conventions conventions{namesFrom(json.at("classes")), {}};
  for (const auto &[input, names] : json.at("columns").get_ref<const Json::object_t &>())
    conventions.columns[input] = namesFrom(names);
  return conventions;
}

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
               {"names", conventionsToJson(conventions)}};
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
  if (conventions.classes.empty() && conventions.columns.empty())
    return "";
  return toText({{versionKey, version}, {"names", conventionsToJson(conventions)}});
}

RunNote RunNote::parse(const std::string &origin, const std::string &text) {
  Json json = parseJson(text);
  RunNote note;
  if (!json.contains(versionKey))
    return note;
  if (json[versionKey] > version)
    fail(origin, ": was written by a newer tinyc-run");
  try {
    note.conventions = conventionsFrom(json.at("names"));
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
    note.conventions.classes.clear();
  return note;
}

} // namespace tinyc::run
