#pragma once

#include "tools/tinyc-run/commands/Criteria.h"
#include "tools/tinyc-run/commands/Failures.h"
#include "tools/tinyc-run/commands/RunNote.h"
#include "tools/tinyc-run/support/File.h"

#include <list>

namespace tinyc::run {

/// Writes a run's checkpoints, weights and gradients. Only the step after a state shows whether it
/// is any good, so its files are drafted, and replace the old ones once that is known.
class Keeper {
public:
  Keeper(const Options &options, const Session &session, std::optional<Goal> goal, RunNote &note,
         Failures &failures)
      : options(options), session(session), goal(std::move(goal)), note(note), failures(failures) {}

  /// The best weights so far are in the file that a resumed run had as `--save`.
  void adoptBest();
  /// The evaluation vouches for the weights, so they are written at once.
  void keepIfBest(const Record &evaluation);
  bool hasBest() const { return goal && note.best; }

  /// A file that cannot be written is added to the failures, and keeps no other from being written.
  void draftCheckpoint();
  void draftAll();
  void commit();
  void discard();
  /// Whether a checkpoint, or a file that exists, depends on the drafts being good.
  bool isAtStake() const;

  /// The latest that this process has written; or empty.
  const std::string &lastCheckpoint() const { return committedCheckpoint; }

private:
  void saveWeights(const std::string &path) const;
  void draft(const std::string &path, const std::string &series, const PendingFile::Writer &write);

  const Options &options;
  const Session &session;
  const std::optional<Goal> goal;
  RunNote &note;
  Failures &failures;

  std::list<PendingFile> drafts;
  std::string draftedCheckpoint, committedCheckpoint;
  bool isStateFinite = true;
};

} // namespace tinyc::run
