#pragma once

#include "frontends/json/Document.h"
#include "frontends/json/Reader.h"

#include <deque>

namespace tinyc::json {

/// What the names of `config` mean in training, or outside it.
struct Mode {
  Bindings config;
  /// The file's `inputs`, evaluated and checked.
  Value inputs;
  /// The first size of every input, or 1 without inputs.
  int64_t rows = 1;
};

/// The file's `config` with the command line's overrides, evaluated.
class Config {
public:
  /// Throws a `Diagnostic`.
  Config(Document &document, const ReadOptions &options);

  Mode training, evaluation;
  /// Each is null or a positive integer.
  Value evalBatch, ranks;

private:
  Value applyDefines();
  Value parseDefine(const Define &define);
  Mode evaluate(const Value &batch);
  Mode bind(const Value &batch, BatchUse use);
  Value count(llvm::StringRef name) const;

  Document &document;
  const ReadOptions &options;
  std::deque<Source> defineSources;
  Value definitions;
};

} // namespace tinyc::json
