// CSV and TSV files, for a few models and options.

#include "tools/tinyc-run/tables/Table.h"
#include "test/sanitizers/fuzz/Arrays.h"
#include "tools/tinyc-run/tables/TableColumns.h"

namespace tinyc::test {

static void read(const Bytes &file, const std::vector<Input> &inputs, const TableOptions &options) {
  const std::vector<bool> suppliedElsewhere(inputs.size());
  TableConventions settled;
  const TableRequest request{inputs, std::nullopt, suppliedElsewhere, options, settled.columns};
  std::map<size_t, Array> first;
  if (!isAccepted([&] { first = readTable("input", file, request); }))
    return;
  // As after --load, with the columns that the first reading settled.
  for (const auto &[input, again] : readTable("input", file, request)) {
    checkFit(again, inputs[input]);
    verify(again.rows() == first.begin()->second.rows());
    verify(again.bytes.view() == first.at(input).bytes.view());
  }
}

void tryInput(std::string_view contents) {
  const Bytes file = asBytes(contents);
  looksLikeTable("input", file);
  const std::vector<Input> labelled = {{"x", Scalar::F32, {2}}, {"label", Scalar::I64, {}}};
  read(file, labelled, {});
  read(file, {{"x", Scalar::F32, {3}}}, {});
  read(file, {{"x", Scalar::U8, {}}}, {.columns = {}, .delimiter = ';', .decimalMark = ','});
  read(file, labelled, {.columns = {{"x", {"b", "a"}}}});
}

} // namespace tinyc::test
