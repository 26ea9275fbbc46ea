#include "compiler/tune/TuningFile.h"

#include "compiler/support/OutputFiles.h"
#include "compiler/targets/cuda/Archs.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

#include <nlohmann/json.hpp>

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;
constexpr uint64_t mostBytes = 64 << 20;
constexpr const char *versionKey = "tinyc_tuning", *entriesKey = "entries";
constexpr StringLiteral attributePrefix = "#kernel.schedule<";

FailureOr<Json> parseJson(StringRef text, StringRef path, MLIRContext *context) {
  try {
    return Json::parse(text.begin(), text.end());
  } catch (const Json::parse_error &error) {
    const StringRef before = text.take_front(std::max<size_t>(error.byte, 1) - 1);
    const StringRef cause = StringRef(error.what()).split(" - ").second.split("; last read").first;
    return emitError(FileLineColLoc::get(context, path, before.count('\n') + 1,
                                         before.size() - before.rfind('\n')))
           << "the tuning file is not valid JSON: " << cause;
  } catch (const Json::out_of_range &) {
    return emitError(FileLineColLoc::get(context, path, 0, 0),
                     "the tuning file holds a number that is out of range");
  }
}

ScheduleAttr parseSchedule(StringRef text, MLIRContext *context) {
  auto isPlain = [](char c) { return llvm::isAlnum(c) || StringRef(" [],").contains(c); };
  if (!llvm::all_of(text, isPlain))
    return {};
  const ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  return dyn_cast_or_null<ScheduleAttr>(
      parseAttribute((attributePrefix + text + ">").str(), context));
}

Attribute parseTile(StringRef text, MLIRContext *context) {
  SmallVector<StringRef> groups;
  if (!llvm::Regex("^tile ([0-9]{1,4}) by ([0-9]{1,4}) depth ([0-9]{1,4}) stages ([0-9])$")
           .match(text, &groups))
    return {};
  return DenseI64ArrayAttr::get(
      context, llvm::map_to_vector(llvm::drop_begin(groups), [](StringRef digits) -> int64_t {
        return std::stoi(digits.str());
      }));
}

/// Fills `entry`, or says what is wrong.
std::string parseEntry(const Json &json, MLIRContext *context, TuningEntry &entry) {
  if (!json.is_object())
    return "it must be an object";
  std::string schedule;
  const std::pair<const char *, std::string *> fields[] = {
      {"arch", &entry.arch}, {"nest", &entry.nest}, {"schedule", &schedule}, {"node", &entry.node}};
  for (auto [key, value] : fields) {
    if (!json.contains(key) || !json[key].is_string())
      return llvm::formatv("it needs '{0}', a string", key);
    *value = json[key].get<std::string>();
  }
  if (json.size() > std::size(fields))
    return "it has a key other than 'arch', 'nest', 'schedule' and 'node'";
  const bool isForGpu = entry.arch == "vulkan" || !cuda::archsNamed(entry.arch).empty();
  if (!isForGpu && (entry.arch == "native" || !Machine::named(entry.arch)))
    return "'arch' must be an architecture, such as x86-64-v3, sm_90 or vulkan";
  if (entry.nest.size() != 16 ||
      entry.nest.find_first_not_of("0123456789abcdef") != std::string::npos)
    return "'nest' must be 16 hexadecimal digits, in lower case";
  if (isForGpu) {
    entry.schedule = parseTile(schedule, context);
    return entry.schedule ? ""
                          : "'schedule' must be of the form 'tile 128 by 64 depth 32 stages 3'";
  }
  entry.schedule = parseSchedule(schedule, context);
  return entry.schedule ? ""
                        : "'schedule' must be of the form 'tasks [0 by 8] levels [0 by 4, 1 by 16, "
                          "2 by 1] vector 1 lanes 8 rows 0 unroll 2'";
}

} // namespace

std::string textOf(Attribute schedule) {
  if (auto tile = dyn_cast<DenseI64ArrayAttr>(schedule))
    return llvm::formatv("tile {0} by {1} depth {2} stages {3}", tile[0], tile[1], tile[2],
                         tile[3]);
  std::string text;
  llvm::raw_string_ostream(text) << schedule;
  return StringRef(text).drop_front(attributePrefix.size()).drop_back().str();
}

Location TuningFile::location() const { return FileLineColLoc::get(context, path, 0, 0); }

InFlightDiagnostic TuningFile::errorAt(size_t index) const {
  return emitError(location()) << "entry " << index + 1 << ": ";
}

FailureOr<std::vector<TuningEntry>> TuningFile::read(bool mayBeNew) const {
  std::vector<TuningEntry> entries;
  llvm::sys::fs::file_status status;
  const std::error_code missing = llvm::sys::fs::status(path, status);
  if (mayBeNew && missing == std::errc::no_such_file_or_directory)
    return entries;
  if (!missing && (!is_regular_file(status) || status.getSize() > mostBytes))
    return emitError(location(), "a tuning file must be a regular file of at most 64 MiB");
  const auto contents = llvm::MemoryBuffer::getFile(path);
  if (!contents)
    return emitError(location(), "cannot read the tuning file: ") << contents.getError().message();
  if (mayBeNew && (*contents)->getBuffer().trim().empty())
    return entries;

  const FailureOr<Json> parsed = parseJson((*contents)->getBuffer(), path, context);
  if (failed(parsed))
    return failure();
  const Json &root = *parsed;
  if (!root.contains(versionKey) || !root[versionKey].is_number_unsigned() || root[versionKey] == 0)
    return emitError(location(), "this is not a tuning file: it has no number '")
           << versionKey << "'";
  if (root[versionKey] > version)
    return emitError(location(), "this tuning file is in format ")
           << root[versionKey].dump() << " and needs a newer tinyc; this one reads format "
           << version;
  if (!root.contains(entriesKey) || !root[entriesKey].is_array() || root.size() != 2)
    return emitError(location(), "a tuning file holds its version, a list of '")
           << entriesKey << "', and nothing else";

  llvm::StringSet<> keys;
  for (const Json &json : root[entriesKey]) {
    TuningEntry entry;
    if (const std::string fault = parseEntry(json, context, entry); !fault.empty())
      return errorAt(entries.size()) << fault;
    if (!keys.insert(entry.nest + entry.arch).second)
      return errorAt(entries.size()) << "an earlier entry has the same 'nest' and 'arch'";
    entries.push_back(std::move(entry));
  }
  return entries;
}

LogicalResult TuningFile::load(StringRef arch, bool willSearch, Offer offer) const {
  const FailureOr<std::vector<TuningEntry>> entries = read(/*mayBeNew=*/willSearch);
  if (failed(entries))
    return failure();
  bool isUsed = false;
  for (auto [index, entry] : llvm::enumerate(*entries)) {
    const auto objection = entry.arch == arch ? offer(entry.nest, entry.schedule) : std::nullopt;
    if (objection && !objection->empty())
      return errorAt(index) << "the schedule does not fit the nest " << entry.nest << ": "
                            << *objection;
    isUsed |= objection.has_value();
  }
  if (!isUsed && !willSearch && !entries->empty())
    emitWarning(location(), "no entry is for a nest of this model on ") << arch;
  return willSearch ? update({}) : success();
}

LogicalResult TuningFile::update(ArrayRef<TuningEntry> changes) const {
  FailureOr<std::vector<TuningEntry>> entries = read(/*mayBeNew=*/true);
  if (failed(entries))
    return failure();
  for (const TuningEntry &change : changes) {
    const auto old = llvm::find_if(*entries, [&](const TuningEntry &entry) {
      return entry.nest == change.nest && entry.arch == change.arch;
    });
    (old == entries->end() ? entries->emplace_back() : *old) = change;
  }

  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream, /*IndentSize=*/2);
  json.object([&] {
    json.attribute(versionKey, version);
    json.attributeArray(entriesKey, [&] {
      for (const TuningEntry &entry : *entries)
        json.object([&] {
          json.attribute("arch", entry.arch);
          json.attribute("nest", entry.nest);
          json.attribute("node", llvm::json::fixUTF8(entry.node));
          json.attribute("schedule", textOf(entry.schedule));
        });
    });
  });
  if (llvm::Error error = writeWholeFile(path, text + "\n"))
    return emitError(UnknownLoc::get(context), llvm::toString(std::move(error)));
  return success();
}

} // namespace tinyc::compiler::tune
