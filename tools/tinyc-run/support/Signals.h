#pragma once

namespace tinyc::run {

/// Turns a closed pipe and a file size limit into errors of `write`, which can be reported.
void ignoreWriteSignals();

/// From now on SIGINT, SIGTERM and SIGHUP only set `stopSignal`. An impatient second SIGINT still
/// ends the process.
void deferStopSignals();

/// Has another thread catch those signals, for one that calls MPI: what a handler does to a call
/// in progress is undefined.
void catchStopSignalsElsewhere();

/// The signal that asked the process to stop, or 0.
int stopSignal();

} // namespace tinyc::run
