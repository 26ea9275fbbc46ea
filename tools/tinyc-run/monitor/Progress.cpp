#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/Machine.h"
#include "tools/tinyc-run/support/Text.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sys/ioctl.h>
#include <unistd.h>

namespace tinyc::run {
namespace {

bool isTerminal() {
  const char *kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) && !(kind && std::string_view(kind) == "dumb");
}

int64_t terminalWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

/// Errors are ignored: a closed pipe is no reason to lose a run.
void show(const std::string &text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

class Progress : public Monitor {
public:
  Progress(const tinyc_progress &progress, int64_t stopAfter)
      : progress(progress), stopAfter(stopAfter) {}

  /// Leaves the last step on show, and the cursor on a fresh line for whatever is printed next.
  ~Progress() override {
    if (hasUnshownStep || barIsOpen)
      showStep();
    if (barIsOpen)
      show("\n");
  }

  void write(const Record &record) override {
    if (record.isEvaluation)
      return showEvaluation(record);
    // The mean of the steps so far, and later of about the last twenty.
    stepsSeen += 1;
    meanMilliseconds += (record.milliseconds - meanMilliseconds) / std::min<int64_t>(stepsSeen, 20);
    if (stepsSeen == 1)
      sinceFirstStep.lap();
    latest = record;
    hasUnshownStep = true;
    double interval = onTerminal ? 0.1 : 5;
    if (stepsSeen == 1 || record.step == lastStep() || sinceShown.seconds() >= interval)
      showStep();
  }

private:
  int64_t lastStep() const {
    return stopAfter > 0 ? std::min(stopAfter, progress.total_steps) : progress.total_steps;
  }

  void showEvaluation(const Record &record) {
    if (barIsOpen && record.step == lastStep())
      show("\n");
    show(concat(barIsOpen ? clearLine : "", "eval at step ", record.step, "  ", record.summary(),
                "\n"));
    barIsOpen = false;
  }

  void showStep() {
    // By the clock, so that evaluations and checkpoints count too.
    double secondsPerStep = stepsSeen > 1
                                ? sinceFirstStep.seconds() / static_cast<double>(stepsSeen - 1)
                                : meanMilliseconds / 1e3;
    double secondsLeft = static_cast<double>(lastStep() - latest.step) * secondsPerStep;
    double gflops =
        meanMilliseconds > 0 ? latest.gflops * latest.milliseconds / meanMilliseconds : 0;
    std::string count = concat(latest.step, "/", progress.total_steps),
                speed =
                    concat(formatBrief(meanMilliseconds), " ms  ", formatBrief(gflops), " GFLOP/s"),
                left = concat(formatDuration(secondsLeft), " left");
    if (onTerminal)
      drawBar(concat(count, "  ", latest.summary(), "  ", speed, "  ", left));
    else
      show(concat("step ", count, "  ", latest.summary(), "  ", speed, "  data ",
                  formatBrief(latest.dataMilliseconds), " ms  ",
                  formatBytes(latest.peakMemoryBytes), "  ", left, "\n"));
    hasUnshownStep = false;
    sinceShown.lap();
  }

  /// A line that wrapped could not be redrawn, so the bar shrinks and then the text is cut.
  void drawBar(const std::string &text) {
    constexpr int64_t frame = 3, narrowest = 5, widest = 30;
    int64_t room = terminalWidth() - 1;
    // The text's length varies from step to step; a bar that only ever shrinks does not jitter.
    barWidth = std::min({barWidth, widest, room - frame - std::ssize(text)});
    std::string bar;
    if (barWidth >= narrowest) {
      int64_t filled = barWidth * latest.step / std::max(progress.total_steps, latest.step);
      bar = concat("[", std::string(filled, '#'), std::string(barWidth - filled, '.'), "] ");
    }
    show(concat(clearLine, firstBytes(bar + text, room)));
    barIsOpen = true;
  }

  static constexpr const char *clearLine = "\r\x1b[K";

  const tinyc_progress &progress;
  int64_t stopAfter;
  /// mpirun gives its ranks a terminal, wherever its own output goes.
  bool onTerminal = progress.ranks == 1 && isTerminal();
  bool barIsOpen = false, hasUnshownStep = false;
  int64_t barWidth = INT64_MAX, stepsSeen = 0;
  double meanMilliseconds = 0;
  Record latest;
  Stopwatch sinceFirstStep, sinceShown;
};

} // namespace

std::unique_ptr<Monitor> makeProgress(const tinyc_progress &progress, int64_t stopAfter) {
  return std::make_unique<Progress>(progress, stopAfter);
}

} // namespace tinyc::run
