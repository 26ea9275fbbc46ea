// CSV and TSV files, for a few models and options.

#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/data/Standardize.h"
#include "tools/tinyc-run/tables/TableInputs.h"

namespace tinyc::test {

/// The rows of each input, as the model would get them.
static std::vector<std::string> readRows(const Bytes &file, const std::vector<Input> &inputs,
                                         const TableOptions &options, TableConventions &settled,
                                         bool isTraining) {
  Opened source{{std::nullopt, "input"}, Format::Table, file, {}};
  TableInputs tables({&source, 1}, inputs, options, settled, isTraining);
  Dataset dataset;
  for (const auto &[input, part] : source.parts) {
    checkFit(std::get<Array>(part), inputs[input]);
    verify(dataset.rows == 0 || dataset.rows == rowsOf(part));
    dataset.rows = rowsOf(part);
    dataset.columns.push_back({inputs[input], {part}});
  }
  tables.dropIncomplete(dataset);
  tables.fillGaps(dataset);
  if (options.standardize && isTraining)
    settleScalings(dataset, settled);
  applyScalings(dataset, settled);

  std::vector<std::string> rows;
  rows.reserve(dataset.columns.size());
  for (const Column &column : dataset.columns)
    rows.emplace_back(dataset.joined(column).view());
  return rows;
}

static void read(const Bytes &file, const std::vector<Input> &inputs, const TableOptions &options) {
  TableConventions settled;
  settled.settings = options.settings;
  std::vector<std::string> first;
  if (!isAccepted([&] { first = readRows(file, inputs, options, settled, true); }))
    return;
  // As after --load, with what the first reading recorded.
  Json note = Json::object();
  settled.write(note);
  TableConventions recorded = TableConventions::read(parseJson(toText(note)));
  verify(readRows(file, inputs, options, recorded, false) == first);
}

void tryInput(std::string_view contents) {
  const Bytes file = asBytes(contents);
  looksLikeTable("input", file, {});
  const std::vector<Input> labelled = {{"x", Scalar::F32, {2}}, {"label", Scalar::I64, {}}};
  read(file, labelled, {});
  read(file, {{"x", Scalar::F32, {3}}}, {});

  TableOptions german, chosen, dropping, filling;
  german.settings.delimiter = ';';
  german.settings.decimalMark = ',';
  german.settings.encoding = "ISO-8859-1";
  read(file, {{"x", Scalar::U8, {}}}, german);
  chosen.columns = {{"x", {"b", "a"}}};
  read(file, labelled, chosen);
  dropping.settings.missing = Missing::Drop;
  read(file, labelled, dropping);
  filling.settings.missing = Missing::Fill;
  filling.standardize = true;
  read(file, {{"x", Scalar::F32, {3}}, {"label", Scalar::I64, {}, true, 2, false}}, filling);
}

} // namespace tinyc::test
