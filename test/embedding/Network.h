// Ranks as threads, joined by collectives that are as late and as strict as the interface allows.

#pragma once

#include "tinyc/Session.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

namespace tinyc::test {

/// A target holds junk until its wait, and neither array may change before then.
class Network {
public:
  explicit Network(int64_t ranks) : ranks(ranks) {}

  /// Runs `host` on each rank's thread, with that rank's table.
  void run(const std::function<void(const tinyc_collectives &)> &host) {
    std::vector<std::jthread> threads;
    threads.reserve(ranks);
    for (int64_t rank = 0; rank < ranks; ++rank)
      threads.emplace_back([&, rank] {
        Port port{*this, rank};
        auto table = sized<tinyc_collectives>();
        table.rank = rank;
        table.ranks = ranks;
        table.start = [](void *user, auto... rest) {
          return static_cast<Port *>(user)->start(rest...);
        };
        table.wait = [](void *user, int64_t slot) { return static_cast<Port *>(user)->wait(slot); };
        table.user = &port;
        EXPECT_NO_THROW(host(table));
        EXPECT_TRUE(port.pending.empty());
      });
  }

private:
  static constexpr char junk = -1;

  template <typename Number, typename Combine>
  static void combine(const std::string &from, void *into, Combine combiner) {
    for (size_t i = 0; i < from.size() / sizeof(Number); ++i) {
      Number value = 0;
      std::memcpy(&value, from.data() + i * sizeof value, sizeof value);
      Number &total = static_cast<Number *>(into)[i];
      total = combiner(total, value);
    }
  }

  struct Port {
    struct Request {
      int64_t number;
      tinyc_reduction reduction;
      std::string_view source;
      char *target;
    };

    int start(int64_t slot, tinyc_reduction reduction, const void *source, void *target,
              int64_t count) {
      const size_t bytes = count * (reduction == TINYC_SUM_F32 ? 4 : 8);
      const Request request{started++,
                            reduction,
                            {static_cast<const char *>(source), bytes},
                            static_cast<char *>(target)};
      EXPECT_TRUE(slot < TINYC_COLLECTIVE_SLOTS && pending.emplace(slot, request).second);
      std::memset(target, junk, bytes);
      const std::scoped_lock lock(network.mutex);
      network.messages[request.number][rank] = request.source;
      network.arrived.notify_all();
      return 0;
    }

    int wait(int64_t slot) {
      const auto [number, reduction, source, target] = pending.extract(slot).mapped();
      std::unique_lock lock(network.mutex);
      const std::map<int64_t, std::string> &parts = network.messages[number];
      network.arrived.wait(lock, [&] { return std::ssize(parts) == network.ranks; });
      EXPECT_TRUE(source == parts.at(rank));
      EXPECT_EQ(std::string_view(target, source.size()).find_first_not_of(junk), std::string::npos);
      for (const auto &[sender, part] : parts) {
        if (part.size() != source.size())
          return 1;
        if (sender == 0)
          part.copy(target, part.size());
        else if (reduction == TINYC_SUM_F32)
          combine<float>(part, target, std::plus());
        else if (reduction == TINYC_SUM_F64)
          combine<double>(part, target, std::plus());
        else
          combine<int64_t>(part, target, std::ranges::max);
      }
      return 0;
    }

    Network &network;
    int64_t rank, started = 0;
    std::map<int64_t, Request> pending = {};
  };

  int64_t ranks;
  std::mutex mutex;
  std::condition_variable arrived;
  /// By the all-reduce's number, then by rank.
  std::map<int64_t, std::map<int64_t, std::string>> messages;
};

} // namespace tinyc::test
