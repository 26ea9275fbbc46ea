#include "Settings.h"

#include "Failure.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace fake_cuda {
namespace {

template <class T>
void parse(const char *name, std::string_view text, T &value) {
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    fail(Result::Unknown, name, ": '", text, "' is not a whole number");
}

template <class T>
void read(const char *name, T &value) {
  if (const char *text = std::getenv(name))
    parse(name, text, value);
}

Settings readEnvironment() {
  Settings chosen;
  read("FAKE_CUDA_ARCH", chosen.architecture);
  read("FAKE_CUDA_VERSION", chosen.driverVersion);
  read("FAKE_CUDA_DEVICES", chosen.devices);
  read("FAKE_CUDA_PROHIBITED", chosen.prohibitedDevice);
  read("FAKE_CUDA_MEMORY", chosen.memoryBytes);
  int reverse = 0;
  read("FAKE_CUDA_REVERSE", reverse);
  chosen.reverse = reverse != 0;
  if (const char *variable = std::getenv("FAKE_CUDA_FAIL")) {
    std::string_view text = variable;
    size_t first = text.find(':'), second = text.rfind(':');
    if (first == second)
      fail(Result::Unknown, "FAKE_CUDA_FAIL: '", text, "' is not function:number:code");
    chosen.failingCall = text.substr(0, first);
    parse("FAKE_CUDA_FAIL", text.substr(first + 1, second - first - 1), chosen.failingCallNumber);
    parse("FAKE_CUDA_FAIL", text.substr(second + 1), chosen.failureCode);
  }
  if (const char *path = std::getenv("FAKE_CUDA_TRACE")) {
    chosen.trace = std::fopen(path, "a");
    if (!chosen.trace)
      fail(Result::Unknown, "FAKE_CUDA_TRACE: cannot write to ", path);
    std::setvbuf(chosen.trace, nullptr, _IOLBF, BUFSIZ);
  }
  return chosen;
}

} // namespace

uint32_t Settings::sharedBytesOptIn() const {
  if (architecture < 80)
    return 64 << 10;
  if (architecture == 80 || architecture == 87)
    return 163 << 10;
  return (architecture >= 90 && architecture < 120 ? 227 : 99) << 10;
}

const Settings &settings() {
  static const Settings chosen = readEnvironment();
  return chosen;
}

} // namespace fake_cuda
