#include "tools/tinyc-run/monitor/Record.h"

#include "tinyc/Session.h"
#include "tools/tinyc-run/support/Text.h"

#include <cmath>

namespace tinyc::run {

Record::Record(const tinyc_record &record, const tinyc_info &info)
    : isEvaluation(record.event == TINYC_EVENT_EVAL), step(record.step), rows(record.rows),
      loss(record.loss), milliseconds(record.milliseconds),
      dataMilliseconds(record.pull_milliseconds),
      allReduceMilliseconds(record.collective_milliseconds) {
  for (int64_t i = 0; i < info.metric_count; ++i)
    metrics.emplace_back(info.metrics[i], record.metrics[i]);
  if (isEvaluation)
    return;
  rates.assign(record.rates, record.rates + info.optimizer_groups);
  int64_t ranks = rows / (info.batch * info.accumulate);
  if (milliseconds > 0)
    gflops = static_cast<double>(info.step_flops * ranks) / milliseconds / 1e6;
}

double Record::valueOf(std::string_view name) const {
  for (const auto &[metric, value] : metrics)
    if (metric == name)
      return value;
  return name == "loss" ? loss : NAN;
}

void Record::checkLoss() const {
  if (!std::isfinite(loss))
    throw SessionError(TINYC_ERROR_NOT_FINITE, concat("step ", step, ": the evaluation loss is ",
                                                      std::isnan(loss) ? "NaN" : "infinite"));
}

std::string Record::summary() const {
  std::string text = concat("loss ", formatBrief(loss));
  for (const auto &[name, value] : metrics)
    text += concat("  ", printable(name), " ", formatBrief(value));
  return text;
}

Json Record::toJson() const {
  Json json = {{"event", isEvaluation ? "eval" : "train"}, {"step", step}, {"loss", loss}};
  if (!isEvaluation)
    json["lr"] = rates;
  json["metrics"] = Json::object();
  for (const auto &[name, value] : metrics)
    json["metrics"][name] = value;
  // An evaluation has no timings, so that equal runs give equal records.
  if (isEvaluation)
    return json;
  json["ms"] = rounded(milliseconds);
  json["data_ms"] = rounded(dataMilliseconds);
  if (allReduceMilliseconds > 0)
    json["all_reduce_ms"] = rounded(allReduceMilliseconds);
  json["rows_per_s"] = rounded(rowsPerSecond());
  json["gflops"] = rounded(gflops);
  json["peak_memory_bytes"] = peakMemoryBytes;
  return json;
}

Record Record::evaluationFrom(const Json &json) {
  // JSON has null in place of NaN and infinity.
  auto number = [](const Json &value) { return value.is_null() ? NAN : value.get<double>(); };
  Record record;
  record.isEvaluation = true;
  record.step = json.at("step");
  record.loss = number(json.at("loss"));
  for (const auto &[name, value] : json.at("metrics").get_ref<const Json::object_t &>())
    record.metrics.emplace_back(name, number(value));
  return record;
}

} // namespace tinyc::run
