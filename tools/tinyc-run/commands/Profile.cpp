#include "tools/tinyc-run/commands/Profile.h"

#include "tools/tinyc-run/support/Text.h"

namespace tinyc::run {

Profile::Profile(const tinyc_info &info, std::span<const double> seconds, int64_t steps,
                 std::optional<Peaks> peaks)
    : peaks(peaks) {
  for (size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] <= 0)
      continue;
    const tinyc_kernel *kernel = info.kernels[i];
    int64_t calls = std::string_view(kernel->function) == "step" ? info.accumulate : 1;
    entries.push_back({kernel, seconds[i] / static_cast<double>(steps),
                       static_cast<double>(calls * kernel->flops),
                       static_cast<double>(calls * kernel->bytes)});
    total.seconds += entries.back().seconds;
    total.flops += entries.back().flops;
    total.bytes += entries.back().bytes;
  }
}

void Profile::addTo(Json &result) const {
  if (peaks)
    result["peaks"] = {{"gflops", rounded(peaks->flopsPerSecond / 1e9)},
                       {"gb_per_s", rounded(peaks->bytesPerSecond / 1e9)}};
  Json &kernels = result["kernels"] = Json::array();
  for (const auto &[kernel, seconds, flops, bytes] : entries)
    kernels.push_back({{"name", kernel->name},
                       {"nodes", kernel->nodes},
                       {"tasks", kernel->tasks},
                       {"ms", rounded(seconds * 1e3)},
                       {"gflops", rounded(flops / seconds / 1e9)},
                       {"gb_per_s", rounded(bytes / seconds / 1e9)}});
}

std::vector<std::string> Profile::cells(const Entry &entry) const {
  auto percent = [](double share) { return formatFixed(100 * share, 0) + "%"; };
  double flopRate = entry.flops / entry.seconds, byteRate = entry.bytes / entry.seconds;
  const tinyc_kernel *kernel = entry.kernel;
  return {kernel ? kernel->name : "total",
          formatFixed(entry.seconds * 1e3, total.seconds < 0.01 ? 4 : 2),
          percent(entry.seconds / total.seconds),
          formatFixed(flopRate / 1e9, 1),
          peaks ? percent(flopRate / peaks->flopsPerSecond) : "",
          formatFixed(byteRate / 1e9, 1),
          peaks ? percent(byteRate / peaks->bytesPerSecond) : "",
          kernel ? concat(kernel->tasks) : "",
          kernel ? kernel->nodes : ""};
}

std::string Profile::table() const {
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "ms", "share", "GFLOP/s", "of peak", "GB/s", "of peak", "tasks", "nodes"}};
  for (const Entry &entry : entries)
    rows.push_back(cells(entry));
  rows.push_back(cells(total));
  if (!peaks)
    return formatTable(rows, "<>>>>>>><");
  return concat("Measured peaks: ", formatFixed(peaks->flopsPerSecond / 1e9, 1), " GFLOP/s, ",
                formatFixed(peaks->bytesPerSecond / 1e9, 1), " GB/s from memory\n",
                formatTable(rows, "<>>>>>>><"));
}

} // namespace tinyc::run
