#include "tools/tinyc-run/data/Feed.h"

#include "tools/tinyc-run/data/Stream.h"
#include "tools/tinyc-run/support/Checksum.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

Feed::Feed(Dataset dataset, const Session &session)
    : contents(std::move(dataset)), description(tinyc_rows(contents.rows, nullptr)) {
  if (!contents.pictures()) {
    for (Column &column : contents.columns) {
      joined.push_back(column.parts.empty() ? Bytes() : contents.joined(column));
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
        contents.columns[input].read(contents.sourceRow(row),
                                     augmentation ? &*augmentation : nullptr, destination);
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

std::string Feed::findNotFinite(int64_t firstRow, int64_t endRow) const {
  for (size_t i = 0; i < contents.columns.size(); ++i) {
    const Column &column = contents.columns[i];
    if (column.input.type != Scalar::F32 || column.parts.empty() || column.isStreamed())
      continue;
    std::vector<float> copy(column.input.elements());
    for (int64_t row = firstRow; row < endRow; ++row) {
      std::span<const float> values = copy;
      if (stream)
        column.read(contents.sourceRow(row), nullptr, reinterpret_cast<char *>(copy.data()));
      else
        values = {reinterpret_cast<const float *>(joined[i].data()) + row * copy.size(),
                  copy.size()};
      auto found = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
      if (found != values.end())
        return concat(column.place(contents.sourceRow(row)), ": input ", quote(column.input.name),
                      " has the value ", *found);
    }
  }
  return "";
}

uint32_t Feed::fingerprint() const {
  uint32_t hash = 0;
  for (const Bytes &rows : joined)
    hash = extendChecksum(hash, rows.view());
  if (!stream)
    return hash;
  for (const Column &column : contents.columns)
    for (const Part &part : column.parts) {
      const auto *array = std::get_if<Array>(&part);
      hash = array ? extendChecksum(hash, array->bytes.view())
                   : std::get<Images>(part)->fingerprint(hash);
    }
  if (const auto &rows = contents.selection)
    hash = extendChecksum(
        hash, {reinterpret_cast<const char *>(rows->data()), rows->size() * sizeof(int64_t)});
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
  bool countsOtherRows = contents.selection && message.find(" row") != std::string_view::npos;
  fail(origin, origin.empty() ? "" : ": ", message,
       countsOtherRows ? " (not counting the rows that were dropped or split off)" : "");
}

} // namespace tinyc::run
