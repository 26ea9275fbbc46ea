#include "tools/tinyc-run/commands/RunNote.h"

#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {
namespace {

constexpr const char *versionKey = "tinyc-run";
constexpr int newestVersion = 2;

/// The oldest version that says it all. A runner of version 1 would skip any other conventions, and
/// read the data wrongly.
int versionFor(const Json &conventions) {
  size_t known = conventions.count("classes") + conventions.count("columns");
  return conventions.size() == known ? 1 : 2;
}

/// A library of release 0.1 takes one file, and makes no summary.
Session::Loaded loadWithOlderLibrary(Session &session, const std::string &path, bool isPartial) {
  if (!isPartial)
    return {{session.load(path)}, "", ""};
  auto [note, skipped] = session.load_partial(path);
  std::vector<std::string_view> lines = split(skipped, '\n');
  std::erase(lines, "");
  return {{note},
          concat("loaded ", path, lines.empty() ? "" : "; skipped: ", join(lines, "; ")),
          skipped};
}

/// Gives the conventions of the last file that has any, or else those given.
Conventions loadWeights(Session &session, const Options &options, Conventions conventions) {
  Session::Loaded loaded =
      options.load.size() == 1 && !TINYC_HAS(session.get()->api, load_files)
          ? loadWithOlderLibrary(session, options.load.front(), options.loadPartial)
          : session.load_files(options.load, options.loadPartial ? TINYC_LOAD_PARTIAL : 0);
  if (!loaded.skipped.empty())
    warn(loaded.summary);
  else if (options.loadPartial && !options.quiet)
    printNote(loaded.summary);

  for (size_t i = 0; i < options.load.size(); ++i)
    if (RunNote note = RunNote::parse(options.load[i], loaded.notes[i]);
        !note.conventions.toJson().empty())
      conventions = note.conventions;
  return conventions;
}

} // namespace

std::string RunNote::forCheckpoint() const {
  Json names = conventions.toJson();
  Json note = {{versionKey, versionFor(names)},
               {"rows", rows},
               {"ranks", ranks},
               {"evaluation_due", evaluationDue},
               {"names", names}};
  if (fingerprint)
    note["fingerprint"] = *fingerprint;
  if (evaluationFingerprint)
    note["evaluation_fingerprint"] = *evaluationFingerprint;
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
  Json names = conventions.toJson();
  return names.empty() ? "" : toText({{versionKey, versionFor(names)}, {"names", names}});
}

RunNote RunNote::parse(const std::string &origin, const std::string &text) {
  Json json = parseJson(text);
  RunNote note;
  if (!json.contains(versionKey))
    return note;
  if (json[versionKey] > newestVersion)
    fail(origin, ": was written by a newer tinyc-run");
  try {
    note.conventions = Conventions::fromJson(json.at("names"));
    note.rows = json.value("rows", note.rows);
    note.ranks = json.value("ranks", note.ranks);
    note.evaluationDue = json.value("evaluation_due", note.evaluationDue);
    if (json.contains("fingerprint"))
      note.fingerprint = json["fingerprint"].get<uint32_t>();
    if (json.contains("evaluation_fingerprint"))
      note.evaluationFingerprint = json["evaluation_fingerprint"].get<uint32_t>();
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

const char *embeddedNoteOf(const tinyc_info &info) {
  return TINYC_HAS(&info, weights_note) ? info.weights_note : nullptr;
}

RunNote restore(Session &session, const Options &options) {
  const char *embedded = embeddedNoteOf(session.info());
  RunNote note = RunNote::parse("the library's weights", embedded ? embedded : "");
  // A checkpoint holds newer weights, so the command that began a run can also resume it.
  if (!options.resume.empty())
    note = RunNote::parse(options.resume, session.resume(options.resume));
  else if (!options.load.empty())
    note.conventions = loadWeights(session, options, note.conventions);
  else if (!embedded || !*embedded)
    return note;
  // Fine-tuning is for other classes.
  if (options.resume.empty() && options.loadPartial && options.command == Command::Train)
    note.conventions.forgetClasses();
  else
    note.conventions.images.hasTrainedWeights = true;
  return note;
}

} // namespace tinyc::run
