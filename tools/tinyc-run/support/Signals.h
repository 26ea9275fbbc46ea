#pragma once

namespace tinyc::run {

/// Turns a closed pipe and a file size limit into errors of `write`, which can be reported.
void ignoreWriteSignals();

/// From now on SIGINT, SIGTERM and SIGHUP only set `stopSignal`. An impatient second SIGINT still
/// ends the process.
void deferStopSignals();

/// The signal that asked the process to stop, or 0.
int stopSignal();

} // namespace tinyc::run
