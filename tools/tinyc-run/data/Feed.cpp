#include "tools/tinyc-run/data/Feed.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/data/Stream.h"
#include "tools/tinyc-run/support/Checksum.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

static void readRow(const Column &column, int64_t row, std::optional<Random> augmentation,
                    char *destination) {
  auto part = column.parts.begin();
  for (; row >= rowsOf(*part); ++part)
    row -= rowsOf(*part);
  if (const auto *array = std::get_if<Array>(&*part))
    convertRows(*array, row, 1, column.input, destination);
  else
    std::get<Images>(*part)->read(row, column.input, augmentation ? &*augmentation : nullptr,
                                  destination);
}

Feed::Feed(Dataset dataset, const Session &session)
    : contents(std::move(dataset)), description(tinyc_rows(contents.rows, nullptr)) {
  if (std::ranges::none_of(contents.columns, &Column::isStreamed)) {
    for (Column &column : contents.columns) {
      joined.push_back(column.parts.empty() ? Bytes() : column.joined());
      pointers.push_back(joined.back().data());
      for (Part &part : column.parts) // Frees what was only decompressed to be converted.
        std::get<Array>(part).bytes = {};
    }
    description.inputs = pointers.data();
    return;
  }

  const tinyc_info &info = session.info();
  Stream::Plan plan{.sampling = {info.sampler, session.progress().seed, contents.rows,
                                 info.batch * info.accumulate * session.progress().ranks},
                    .rowBytes = {},
                    .threads = session.progress().threads,
                    .ranks = session.progress().ranks};
  for (const Column &column : contents.columns)
    plan.rowBytes.push_back(column.parts.empty() ? 0 : column.input.rowBytes());
  stream =
      std::make_unique<Stream>(plan, [this](size_t input, int64_t row,
                                            std::optional<Random> augmentation, char *destination) {
        readRow(contents.columns[input], row, augmentation, destination);
      });

  description.user = this;
  description.pull = [](void *user, const tinyc_request *request, const void **inputs) {
    auto &feed = *static_cast<Feed *>(user);
    try {
      feed.stream->pull(*request, inputs);
      return 0;
    } catch (...) { // The library's frames cannot be unwound.
      feed.pullFailure = std::current_exception();
      return 1;
    }
  };
}

Feed::~Feed() = default;

std::string Feed::findNotFinite() const {
  for (size_t i = 0; i < joined.size(); ++i) {
    const Input &input = contents.columns[i].input;
    if (input.type != Scalar::F32)
      continue;
    const auto *start = reinterpret_cast<const float *>(joined[i].data());
    for (const Part &part : contents.columns[i].parts) {
      const float *end = start + rowsOf(part) * input.elements();
      const float *found = std::find_if(start, end, [](float x) { return !std::isfinite(x); });
      if (found != end)
        return concat(std::get<Array>(part).origin, ": row ", (found - start) / input.elements(),
                      ": input ", quote(input.name), " has the value ", *found);
      start = end;
    }
  }
  return "";
}

uint32_t Feed::fingerprint() const {
  uint32_t hash = 0;
  for (const Bytes &rows : joined)
    hash = extendChecksum(hash, rows.view());
  if (stream)
    for (const Column &column : contents.columns)
      for (const Part &part : column.parts) {
        const auto *array = std::get_if<Array>(&part);
        hash = array ? extendChecksum(hash, array->bytes.view())
                     : std::get<Images>(part)->fingerprint(hash);
      }
  return hash;
}

void Feed::explain(const SessionError &error) const {
  if (pullFailure)
    std::rethrow_exception(pullFailure);
  if (error.status() == TINYC_ERROR_NOT_FINITE)
    if (std::string suspect = findNotFinite(); !suspect.empty())
      fail(error.what(), "; see ", suspect);
  if (error.status() != TINYC_ERROR_DATA)
    throw error;

  // The files of the input that the message names, or else those of the first.
  std::string_view message = error.what();
  std::string origin;
  for (const Column &column : contents.columns)
    if (!column.parts.empty() &&
        (origin.empty() || message.find(quote(column.input.name)) != std::string_view::npos))
      origin = column.origin();
  fail(origin, origin.empty() ? "" : ": ", message);
}

} // namespace tinyc::run
