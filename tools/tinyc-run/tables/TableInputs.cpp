#include "tools/tinyc-run/tables/TableInputs.h"

#include "tools/tinyc-run/tables/Fills.h"
#include "tools/tinyc-run/tables/Words.h"

#include <algorithm>
#include <set>

namespace tinyc::run {

TableInputs::TableInputs(std::span<Opened> sources, std::span<const Input> inputs,
                         const TableOptions &options, TableConventions &settled, bool isTraining)
    : sources(sources), inputs(inputs), options(options), settled(settled), isTraining(isTraining) {
  for (const Input &input : inputs)
    settled.forgetIfUnfit(input);
  openTables();
  if (isTraining)
    checkCategoriesExist();
  readCells();
  placeBlocks();
}

void TableInputs::openTables() {
  std::vector<bool> suppliedElsewhere(inputs.size());
  for (const Opened &source : sources) {
    if (source.input)
      suppliedElsewhere[*source.input] = true;
    for (const auto &[input, part] : source.parts)
      suppliedElsewhere[input] = true;
  }
  HeaderClues clues{Recipients{inputs, ""}.names(), options.settings.hasHeader, settled};
  for (const auto &[input, columns] : options.columns)
    clues.names.insert(clues.names.end(), columns.begin(), columns.end());

  for (Opened &source : sources) {
    if (source.format != Format::Table)
      continue;
    const Table &table = tables.emplace_back(source.path, source.contents, options.settings, clues);
    for (auto &[input, columns] : assignColumns(
             table, {inputs, source.input, suppliedElsewhere, options, settled, isTraining}))
      blocks[input].push_back({&source, {&table, std::move(columns)}});
  }
}

void TableInputs::checkCategoriesExist() const {
  for (const std::string &name : options.categories) {
    auto hasColumn = [&](const Table &table) {
      return std::ranges::any_of(table.columns(), [&](size_t column) {
        return lowerCase(table.nameOf(column)) == lowerCase(name);
      });
    };
    if (std::ranges::find(inputs, name, &Input::name) == inputs.end() &&
        std::ranges::none_of(tables, hasColumn))
      fail("--categories: no table has a column ", quote(name), ", and no input has that name");
  }
}

const ColumnRules &TableInputs::settleRules(const Input &input, std::span<const Share> shares) {
  const Share &first = shares.front();
  auto known = settled.rules.find(input.name);
  size_t count = known != settled.rules.end() ? known->second.size() : first.columns.size();
  for (const Share &share : shares) {
    if (share.columns.size() == count)
      continue;
    if (known == settled.rules.end())
      checkRulesFit(findWords({&first, 1}, input, options), first, input);
    checkRulesFit(findWords({&share, 1}, input, options), share, input);
    fail(share.table->origin(), ": line ", share.table->definingLine(), ": input ",
         quote(input.name), " has had ", counted(count, "column"), ", and would get ",
         share.columns.size(), " here");
  }
  for (size_t i = 0; i < count && known != settled.rules.end(); ++i)
    if (known->second[i].words.empty() &&
        isNamedAsCategories(first.table->nameOf(first.columns[i]), input, options)) {
      settled.forgetCells(input.name);
      known = settled.rules.end();
    }

  if (known == settled.rules.end()) {
    known = settled.rules.emplace(input.name, findWords(shares, input, options)).first;
    // The count of labels, and the width of one-hot columns, would show that a word is absent.
    if (!isTraining && input.type != Scalar::F32 && input.classes == 0 &&
        std::ranges::any_of(known->second, [](auto &rule) { return !rule.words.empty(); }))
      warn(first.table->origin(), ": the weights record no words for input ", quote(input.name),
           ", so they are numbered in byte order; that is right only if training had the same");
  }
  checkRulesFit(known->second, first, input);
  return known->second;
}

void TableInputs::readCells() {
  bool standardizes = options.standardizes(!settled.scalings.empty());
  std::map<const Table *, std::vector<Cells *>> byTable;
  for (auto &[index, list] : blocks) {
    const Input &input = inputs[index];
    std::vector<Share> shares;
    std::ranges::transform(list, std::back_inserter(shares), &Block::share);
    const ColumnRules &rules = settleRules(input, shares);
    // Rounding before the mean is taken off would cost a large number its last digits.
    bool keepsDigits = standardizes && input.isFeature && input.type == Scalar::F32;
    for (Block &block : list) {
      block.cells = std::make_unique<Cells>(input, keepsDigits ? Scalar::F64 : input.type, rules,
                                            block.share);
      byTable[block.share.table].push_back(block.cells.get());
    }
  }
  for (const Table &table : tables)
    Cells::readAll(table, byTable[&table], options.settings.decimalMark);
}

void TableInputs::placeBlocks() {
  for (auto &[input, list] : blocks) {
    int64_t rows = 0;
    auto block = list.begin();
    for (Opened &source : sources) {
      if (block != list.end() && block->source == &source) {
        source.parts.emplace(input, block->cells->array());
        block++->firstRow = rows;
      }
      if (auto part = source.parts.find(input); part != source.parts.end())
        rows += rowsOf(part->second);
    }
  }
}

bool TableInputs::isFilled(const Input &input) const {
  return settled.settings.missing == Missing::Fill && input.isFeature;
}

void TableInputs::dropIncomplete(Dataset &dataset) const {
  std::vector<bool> isDropped(dataset.rows);
  std::map<const Table *, std::set<int64_t>> lines;
  for (const auto &[input, list] : blocks)
    for (const Block &block : list)
      if (!isFilled(inputs[input]))
        for (int64_t row : block.cells->rowsWithGaps()) {
          isDropped[block.firstRow + row] = true;
          lines[block.share.table].insert((*block.cells->array().lines)[row]);
        }
  if (lines.empty())
    return;

  bool fills = settled.settings.missing == Missing::Fill;
  if (fills && std::ranges::none_of(inputs, &Input::isFeature))
    fail("--missing fill: ", featuresAreUnknown);
  for (const Table &table : tables)
    if (const std::set<int64_t> &dropped = lines[&table]; !dropped.empty())
      warn(table.origin(), ": left out ", counted(std::ssize(dropped), "row"), " with a missing ",
           fills ? "label or target" : "cell", dropped.size() > 1 ? ", the first" : ",",
           " on line ", *dropped.begin());

  std::vector<int64_t> kept;
  for (int64_t row = 0; row < dataset.rows; ++row)
    if (!isDropped[row])
      kept.push_back(row);
  if (kept.empty())
    fail(join(tables, " + ", &Table::origin), ": every row has a missing cell, so none is left");
  dataset.select(std::move(kept));
}

void TableInputs::settleFills(size_t input, const Dataset &training) {
  ColumnRules &rules = settled.rules.at(inputs[input].name);
  const std::vector<Block> &list = blocks.at(input);
  if (std::ranges::any_of(rules, [](const ColumnRule &rule) { return rule.fill.has_value(); }))
    return;
  // Training records them in any case, since a later table may have gaps.
  if (!isTraining) {
    auto gapped = std::ranges::find_if(
        list, [](const Block &block) { return !block.cells->rowsWithGaps().empty(); });
    if (gapped == list.end() || !isFilled(inputs[input]))
      return;
    warn(gapped->source->path, ": the weights record nothing to fill the gaps of input ",
         quote(inputs[input].name), " with, so these rows' own values are used");
  }

  FillFinder finder(inputs[input], rules);
  auto block = list.begin();
  for (int64_t i = 0; i < training.rows; ++i) {
    int64_t row = training.sourceRow(i);
    while (block != list.end() && row >= block->firstRow + block->cells->array().rows())
      ++block;
    if (block != list.end() && row >= block->firstRow)
      finder.add(*block->cells, row - block->firstRow);
  }
  finder.finish();
}

void TableInputs::fillGaps(const Dataset &training) {
  for (auto &[input, list] : blocks) {
    if (inputs[input].isFeature)
      settleFills(input, training);
    if (isFilled(inputs[input]))
      for (Block &block : list)
        block.cells->fillGaps();
  }
}

} // namespace tinyc::run
