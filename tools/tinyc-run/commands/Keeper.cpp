#include "tools/tinyc-run/commands/Keeper.h"

#include "tools/tinyc-run/commands/Overwriting.h"
#include "tools/tinyc-run/commands/Paths.h"

#include <algorithm>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {

void Keeper::adoptBest() {
  if (!goal)
    return;
  const int64_t step = session.progress().step;
  std::error_code ignored;
  const bool isElsewhere =
      note.best && fs::exists(note.bestPath, ignored) && !isSameFile(note.bestPath, options.save);
  if (isElsewhere && !options.overwrite && hasContents(options.save) &&
      !haveEqualContents(note.bestPath, options.save))
    fail(options.save, ": exists, and this run's best weights so far are in ", note.bestPath,
         "; give that as --save, or replace the file with --overwrite");

  if (note.best && note.goal == options.saveBest && note.best->step != step) {
    if (isElsewhere)
      writeWholeFile(options.save, [&](File &file) { file.write(readFile(note.bestPath).view()); });
    if (fs::exists(options.save, ignored)) {
      note.bestPath = fs::absolute(options.save);
      return;
    }
    warn(note.bestPath, ": is gone, with the best weights so far; --save-best starts afresh");
  }
  note.best.reset();
  if (note.lastEvaluation && note.lastEvaluation->step == step)
    keepIfBest(*note.lastEvaluation);
}

void Keeper::keepIfBest(const Record &evaluation) {
  if (!goal || !goal->prefers(evaluation, note.best))
    return;
  saveWeights(options.save);
  note.best = evaluation;
  note.goal = options.saveBest;
  note.bestPath = fs::absolute(options.save);
}

void Keeper::saveWeights(const std::string &path) const {
  if (options.saveTrained)
    session.save_trained(path, note.forWeights());
  else
    session.save(path, note.forWeights());
}

void Keeper::draft(const std::string &path, const std::string &series,
                   const PendingFile::Writer &write) {
  if (path.empty() || !isStateFinite)
    return;
  failures.attempt([&] {
    drafts.emplace_back(path, series, [&](const std::string &hidden) {
      try {
        write(hidden);
      } catch (const SessionError &error) {
        // Weights whose optimizer has overflowed are no better than it.
        isStateFinite = error.status() != TINYC_ERROR_NOT_FINITE;
        std::string message = error.what();
        if (message.starts_with(hidden))
          message.replace(0, hidden.size(), path);
        throw SessionError(error.status(), message);
      }
    });
  });
}

void Keeper::draftCheckpoint() {
  if (!draftedCheckpoint.empty())
    return;
  std::string path = checkpointPath(options.checkpoint, session.progress().step);
  draft(path, options.checkpoint, [&](const std::string &hidden) {
    session.checkpoint(hidden, note.forCheckpoint());
    draftedCheckpoint = path;
  });
}

void Keeper::draftAll() {
  draftCheckpoint();
  if (!hasBest())
    draft(options.save, options.save, [&](const std::string &hidden) { saveWeights(hidden); });
  draft(options.saveGradients, options.saveGradients,
        [&](const std::string &hidden) { session.save_gradients(hidden); });
}

void Keeper::commit() {
  for (PendingFile &file : drafts)
    if (failures.attempt([&] { file.commit(); }) && file.path() == draftedCheckpoint)
      committedCheckpoint = draftedCheckpoint;
  discard();
}

void Keeper::discard() {
  drafts.clear();
  draftedCheckpoint.clear();
}

bool Keeper::isAtStake() const {
  return !draftedCheckpoint.empty() || std::ranges::any_of(drafts, hasContents, &PendingFile::path);
}

} // namespace tinyc::run
