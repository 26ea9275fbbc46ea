#include "tools/tinyc-run/support/Signals.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <thread>
#include <unistd.h>

namespace tinyc::run {
namespace {

std::atomic<int> received;
std::atomic<int64_t> receivedAtMilliseconds;

void noteSignal(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  // Wrappers such as timeout send one signal twice in a row, to the process and to its group.
  constexpr int64_t echoMilliseconds = 500;
  if (received == 0) {
    receivedAtMilliseconds = milliseconds;
    received = number;
  } else if (number == SIGINT && milliseconds - receivedAtMilliseconds > echoMilliseconds) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

} // namespace

void ignoreWriteSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void deferStopSignals() {
  struct sigaction action{}, hangUp{};
  action.sa_handler = noteSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGHUP, nullptr, &hangUp);
  if (hangUp.sa_handler != SIG_IGN) // As under nohup.
    sigaction(SIGHUP, &action, nullptr);
}

void catchStopSignalsElsewhere() {
  std::thread([] {
    while (true)
      pause();
  }).detach();
  sigset_t signals;
  sigemptyset(&signals);
  for (int number : {SIGINT, SIGTERM, SIGHUP})
    sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

int stopSignal() { return received; }

} // namespace tinyc::run
