// A TensorBoard event file is a run of checksummed records, each an `Event` protocol buffer. The
// field numbers are those of TensorBoard's event.proto and summary.proto.

#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"

#include <bit>
#include <chrono>
#include <climits>
#include <fcntl.h>
#include <filesystem>
#include <optional>
#include <unistd.h>

namespace tinyc::run {
namespace {

template <typename T>
std::string littleEndian(T value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

class Message {
public:
  Message &add(int field, int64_t value) { return key(field, Varint).varint(value); }
  Message &add(int field, double value) { return key(field, Fixed64).append(littleEndian(value)); }
  Message &add(int field, float value) { return key(field, Fixed32).append(littleEndian(value)); }
  Message &add(int field, std::string_view bytes) {
    return key(field, Delimited).varint(bytes.size()).append(bytes);
  }
  Message &add(int field, const Message &nested) { return add(field, nested.encoded); }

  const std::string &bytes() const { return encoded; }

private:
  enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

  Message &key(int field, WireType type) { return varint(field << 3 | type); }

  Message &varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      encoded += static_cast<char>(value | 0x80);
    encoded += static_cast<char>(value);
    return *this;
  }

  Message &append(std::string_view bytes) {
    encoded += bytes;
    return *this;
  }

  std::string encoded;
};

enum EventField : uint8_t { WallTime = 1, Step = 2, FileVersion = 3, Summary = 5, SessionLog = 7 };
constexpr int summaryValueField = 1, tagField = 1, simpleValueField = 2, statusField = 1;
constexpr int64_t statusStart = 1;

/// CRC-32C, masked as the record format asks.
std::string checksum(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit)
        crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  uint32_t crc = UINT32_MAX;
  for (char byte : bytes)
    crc = (crc >> 8) ^ table[static_cast<uint8_t>(crc ^ byte)];
  return littleEndian(std::rotr(~crc, 15) + 0xa282ead8);
}

int64_t microsecondsNow() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

Message summarise(const Record &record) {
  Message summary;
  auto add = [&](const std::string &tag, double value) {
    summary.add(summaryValueField,
                Message().add(tagField, tag).add(simpleValueField, static_cast<float>(value)));
  };
  std::string prefix = record.isEvaluation ? "eval/" : "train/";
  add(prefix + "loss", record.loss);
  for (const auto &[name, value] : record.metrics)
    if (name != "loss")
      add(prefix + name, value);
  if (record.isEvaluation)
    return summary;
  for (size_t group = 0; group < record.rates.size(); ++group)
    add(concat("lr/", group), record.rates[group]);
  add("speed/ms", record.milliseconds);
  add("speed/data_ms", record.dataMilliseconds);
  if (record.allReduceMilliseconds > 0)
    add("speed/all_reduce_ms", record.allReduceMilliseconds);
  add("speed/rows_per_s", record.rowsPerSecond());
  add("speed/gflops", record.gflops);
  add("speed/peak_memory_bytes", static_cast<double>(record.peakMemoryBytes));
  return summary;
}

class EventFile : public Monitor {
public:
  EventFile(const std::string &folder, const Start &start) : start(start) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error)
      fail(folder, ": cannot make this folder: ", error.message());
    // TensorBoard reads a folder's files in the order of their names.
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    constexpr int64_t million = 1'000'000;
    int64_t now = microsecondsNow();
    path = concat(folder, "/events.out.tfevents.", now / million, ".", host.data(), ".",
                  million + now % million, ".", getpid());
    checkWritable(path);
  }

  void write(const Record &record) override {
    if (!file) {
      file.emplace(path, O_WRONLY | O_CREAT | O_EXCL);
      append(event(0).add(FileVersion, "brain.Event:2"));
      // Makes TensorBoard drop what earlier files hold from this step on.
      append(event(start.step + 1).add(SessionLog, Message().add(statusField, statusStart)));
    }
    append(event(record.step).add(Summary, summarise(record)));
  }

  void sync() override {
    if (file)
      file->sync();
  }

private:
  static Message event(int64_t step) {
    return Message().add(WallTime, static_cast<double>(microsecondsNow()) / 1e6).add(Step, step);
  }

  void append(const Message &event) {
    std::string length = littleEndian<uint64_t>(event.bytes().size());
    file->write(concat(length, checksum(length), event.bytes(), checksum(event.bytes())));
  }

  Start start;
  std::string path;
  std::optional<File> file;
};

} // namespace

std::unique_ptr<Monitor> makeEventFile(const std::string &folder, const Start &start) {
  return std::make_unique<EventFile>(folder, start);
}

} // namespace tinyc::run
