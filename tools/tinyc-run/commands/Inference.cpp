// The eval and predict commands.

#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/commands/Criteria.h"
#include "tools/tinyc-run/commands/Paths.h"
#include "tools/tinyc-run/commands/RunNote.h"
#include "tools/tinyc-run/commands/Spreadsheet.h"
#include "tools/tinyc-run/data/Feed.h"
#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/data/Safetensors.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/tables/CsvWriter.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

static bool hasWeights(const Library &library, const Options &options) {
  return !options.load.empty() || !options.resume.empty() || embeddedNoteOf(library.info());
}

/// Reads the data as the run that made the weights did.
static Dataset loadAsRecorded(const Library &library, const Options &options,
                              const Conventions &recorded, tinyc_use use) {
  return Loader(options.data, recorded).load(library.inputsFor(use), hasWeights(library, options));
}

static void warnIfUntrained(const Library &library, const Options &options) {
  if (!hasWeights(library, options) && library.countValues(TINYC_PARAMETER) > 0)
    warn("without --load, these are the results of untrained weights");
}

ExitStatus evaluate(const Library &library, const Options &options, Job &job) {
  library.require(TINYC_USE_EVALUATE);
  std::optional<Condition> requirement =
      Condition::parse("--require", options.require, library.metrics());
  Session session = library.createSession(options, job.collectives());
  const Conventions recorded = restore(session, options).conventions;
  Feed feed(loadAsRecorded(library, options, recorded, TINYC_USE_EVALUATE), session);
  job.meet();

  Record record;
  job.together([&] {
    record = {feed.attempt([&] { return session.evaluate(&feed.data()); }), library.info()};
  });
  feed.attempt([&] { record.checkLoss(); });
  warnIfUntrained(library, options);
  if (job.leads())
    print(toText(record.toJson()) + "\n");
  if (requirement)
    requirement->require(record);
  return ExitStatus::Done;
}

/// As JSON lists: the number of each row if some were left out, and for pictures the file behind
/// each row and the name of each class.
static std::map<std::string, std::string> describeRows(const Dataset &dataset) {
  std::map<std::string, std::string> metadata;
  if (dataset.selection)
    metadata["rows"] = toText(*dataset.selection);
  if (const Column *pictures = dataset.pictures()) {
    Json files = Json::array();
    for (int64_t row = 0; row < dataset.rows; ++row) {
      std::optional<std::string> file = pictures->fileOf(dataset.sourceRow(row));
      files.push_back(file ? Json(*file) : Json());
    }
    metadata["files"] = toText(files);
    metadata["classes"] = toText(dataset.classes);
  }
  return metadata;
}

/// Fails if the row has a NaN or an infinity.
static void checkPredictable(const Feed &feed, int64_t row) {
  if (std::string cause = feed.findNotFinite(row, row + 1); !cause.empty())
    fail(cause, ", so the row cannot be predicted; give --missing drop or --missing fill for a "
                "table's nan, or --allow-nan to write what comes of it");
}

static Outputs computeOutputs(const Library &library, Session &session, const Feed &feed,
                              bool allowsNan) {
  Outputs outputs;
  std::vector<void *> destinations;
  for (const tinyc_tensor *output : library.outputs()) {
    int64_t copies = output->per_row ? feed.dataset().rows : 1;
    Array &array = outputs[output->name];
    array.type = typeOf(*output);
    array.shape = shapeOf(*output);
    if (output->per_row)
      array.shape.front() *= copies;
    array.bytes =
        makeBytes(copies * output->bytes, [&](char *start) { destinations.push_back(start); });
  }
  try {
    session.predict(feed.data(), destinations.data());
  } catch (const SessionError &error) {
    bool isSpoilt = error.status() == TINYC_ERROR_NOT_FINITE;
    if (isSpoilt && allowsNan)
      return outputs;
    // The library knows neither files nor lines.
    if (std::string_view message = error.what(); isSpoilt && message.starts_with("row "))
      checkPredictable(feed, std::stoll(std::string(message.substr(4))));
    feed.explain(error);
  }
  return outputs;
}

static void warnOfNan(const Library &library, const Feed &feed, const Outputs &outputs) {
  const tinyc_tensor *culprit = nullptr;
  int64_t firstRow = INT64_MAX;
  for (const tinyc_tensor *output : library.outputs()) {
    const Array &array = outputs.at(output->name);
    if (array.type != Scalar::F32)
      continue;
    std::span values(reinterpret_cast<const float *>(array.bytes.data()), elementsOf(array.shape));
    auto found = std::ranges::find_if(values, [](float value) { return std::isnan(value); });
    if (found == values.end())
      continue;
    if (int64_t row = (found - values.begin()) / elementsOf(shapeOf(*output)); row < firstRow)
      std::tie(culprit, firstRow) = std::pair(output, row);
  }
  if (!culprit)
    return;
  if (!culprit->per_row)
    return warn("output ", quote(culprit->name), " holds NaN");
  checkPredictable(feed, firstRow); // A library of release 0.1 does not.
  warn(feed.dataset().place(firstRow), ": is the first row for which output ", quote(culprit->name),
       " holds NaN");
}

ExitStatus predict(const Library &library, const Options &options) {
  library.require(TINYC_USE_PREDICT);
  checkOutputs(library, options);
  Session session = library.createSession(options);
  const Conventions recorded = restore(session, options).conventions;
  std::optional<Spreadsheet> spreadsheet;
  if (delimiterForName(options.out))
    spreadsheet.emplace(options.out, library, recorded);
  Feed feed(loadAsRecorded(library, options, recorded, TINYC_USE_PREDICT), session);

  Outputs outputs = computeOutputs(library, session, feed, options.data.allowsNan);
  if (!options.data.allowsNan)
    warnOfNan(library, feed, outputs);
  warnIfUntrained(library, options);
  if (spreadsheet)
    spreadsheet->write(feed.dataset(), outputs);
  else
    writeSafetensors(options.out, outputs, describeRows(feed.dataset()));
  return ExitStatus::Done;
}

} // namespace tinyc::run
