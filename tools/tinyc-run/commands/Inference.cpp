// The eval and predict commands.

#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/commands/Criteria.h"
#include "tools/tinyc-run/commands/Paths.h"
#include "tools/tinyc-run/commands/RunNote.h"
#include "tools/tinyc-run/data/Feed.h"
#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/data/Safetensors.h"
#include "tools/tinyc-run/support/File.h"

#include <algorithm>

namespace tinyc::run {

/// Takes the weights of `--load` or `--resume`, and reads the data as their run did.
static Feed restoreAndFeed(const Library &library, const Options &options, Session &session,
                           tinyc_use use) {
  Loader loader(options.data, restore(session, options).conventions);
  return {loader.load(library.inputsFor(use)), session};
}

static void warnIfUntrained(const Library &library, const Options &options) {
  if (options.load.empty() && options.resume.empty() && library.countValues(TINYC_PARAMETER) > 0)
    warn("without --load, these are the results of untrained weights");
}

ExitStatus evaluate(const Library &library, const Options &options, Job &job) {
  library.require(TINYC_USE_EVALUATE);
  std::optional<Condition> requirement =
      Condition::parse("--require", options.require, library.metrics());
  Session session = library.createSession(options, job.collectives());
  Feed feed = restoreAndFeed(library, options, session, TINYC_USE_EVALUATE);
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

/// The file behind each row and the name of each class, as JSON lists, if the rows are images.
static std::map<std::string, std::string> describeImages(const Dataset &dataset) {
  auto column = std::ranges::find_if(dataset.columns, &Column::isStreamed);
  if (column == dataset.columns.end())
    return {};
  Json files = Json::array();
  for (const Part &part : column->parts) {
    const auto *folder = std::get_if<Images>(&part);
    for (int64_t row = 0; row < rowsOf(part); ++row)
      if (!folder)
        files.push_back(nullptr);
      else if (column->parts.size() == 1)
        files.push_back((*folder)->nameOf(row));
      else
        files.push_back((*folder)->pathOf(row));
  }
  return {{"files", toText(files)}, {"classes", toText(dataset.classes)}};
}

ExitStatus predict(const Library &library, const Options &options) {
  library.require(TINYC_USE_PREDICT);
  checkOutputs(library, options);
  Session session = library.createSession(options);
  Feed feed = restoreAndFeed(library, options, session, TINYC_USE_PREDICT);

  std::map<std::string, Array> tensors;
  std::vector<void *> destinations;
  for (const tinyc_tensor *output : library.outputs()) {
    int64_t copies = output->per_row ? feed.dataset().rows : 1;
    Array &array = tensors[output->name];
    array.type = typeOf(*output);
    array.shape = shapeOf(*output);
    if (output->per_row)
      array.shape.front() *= copies;
    array.bytes =
        makeBytes(copies * output->bytes, [&](char *start) { destinations.push_back(start); });
  }
  feed.attempt([&] { session.predict(feed.data(), destinations.data()); });
  warnIfUntrained(library, options);
  writeSafetensors(options.out, tensors, describeImages(feed.dataset()));
  return ExitStatus::Done;
}

} // namespace tinyc::run
