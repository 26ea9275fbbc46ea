// Runs a compiled library on data that is given by name.

#include "tinyc/dsl/Compile.h"

#include "frontends/dsl/Message.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <dlfcn.h>

namespace tinyc {

using namespace dsl;

namespace {

template <typename... Parts>
void require(bool condition, const Parts &...message) {
  if (!condition)
    throw SessionError(TINYC_ERROR_ARGUMENT, compose(message...));
}

DType dtypeOf(const tinyc_tensor &tensor) {
  static constexpr std::array dtypes = {DType::F32, DType::I64, DType::I32, DType::U8, DType::Bool};
  return dtypes[tensor.dtype];
}

Shape shapeOf(const tinyc_tensor &tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

/// Where `name` stands among a model's inputs or outputs.
size_t find(llvm::StringRef kind, const std::string &name, const tinyc_tensor *const *tensors,
            int64_t count) {
  std::vector<llvm::StringRef> names;
  for (const tinyc_tensor *tensor : llvm::ArrayRef(tensors, count))
    names.emplace_back(tensor->name);
  auto found = llvm::find(names, name);
  require(found != names.end(), "the model has no ", kind, " ", quote(name), suggest(name, names));
  return found - names.begin();
}

/// `Data` in the order of the model's inputs, checked against their types and shapes.
class Rows {
public:
  Rows(const tinyc_info &info, const Data &data) : columns(info.input_count) {
    for (const Column &column : data) {
      size_t position = find("input", column.name, info.inputs, info.input_count);
      const tinyc_tensor &input = *info.inputs[position];
      int64_t rowSize = llvm::product_of(shapeOf(input));
      require(!columns[position], "the input '", column.name, "' is given twice");
      require(column.dtype == dtypeOf(input), "the input '", column.name, "' is ", dtypeOf(input),
              ", but its data is ", column.dtype);
      require(column.size > 0 && column.size % rowSize == 0, "the ", column.size, " values of '",
              column.name, "' do not make rows of shape ", shapeOf(input));
      require(count == 0 || count == column.size / rowSize, "'", column.name, "' has ",
              column.size / rowSize, " rows, but '", data[0].name, "' has ", count);
      count = column.size / rowSize;
      columns[position] = column.values;
    }
    rows = tinyc_rows(count, columns.data());
  }

  /// Null if there are none.
  const tinyc_data *get() const { return count ? &rows : nullptr; }

  int64_t count = 0;

private:
  std::vector<const void *> columns;
  tinyc_data rows;
};

/// The loader knows a library by the text of its path, and would give the old one for a file that
/// has been compiled again. So the path spells out the file's inode, in "./" and "/" for its bits.
std::string spellForLoader(const std::string &path) {
  llvm::sys::fs::UniqueID id;
  if (std::error_code failure = llvm::sys::fs::getUniqueID(path, id))
    throw SessionError(TINYC_ERROR_FILE, compose(path, ": cannot read: ", failure.message()));
  std::string prefix = path.starts_with('/') ? "/" : "./";
  for (uint64_t bits = id.getFile(); bits != 0; bits /= 2)
    prefix += bits % 2 ? "./" : "/";
  return prefix + path;
}

Scores scoresOf(const tinyc_info &info, const tinyc_record &record) {
  Scores scores = {record.loss};
  for (int64_t i = 0; i < info.metric_count; ++i)
    scores.metrics[info.metrics[i]] = record.metrics[i];
  return scores;
}

} // namespace

CompiledModel::CompiledModel(const std::string &path, SessionOptions options) {
  void *handle = dlopen(spellForLoader(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw SessionError(TINYC_ERROR_FILE, compose(path, ": cannot load: ",
                                                 llvm::StringRef(dlerror()).rsplit(": ").second));
  std::shared_ptr<void> library(handle, dlclose);
  auto entry = reinterpret_cast<tinyc_entry_function>(dlsym(handle, TINYC_ENTRY_SYMBOL));
  if (!entry)
    throw SessionError(TINYC_ERROR_FILE, path + ": not a library that tinyc made");
  auto settings = sized<tinyc_options>();
  settings.seed = options.seed;
  settings.threads = options.threads;
  if (options.device)
    settings.device = TINYC_DEVICE(*options.device);
  loaded = std::make_unique<Loaded>(Loaded{library, Session(entry(), settings)});
}

Run CompiledModel::realize(const Data &training, const Data &evaluation,
                           const RunOptions &options) {
  Session &session = this->session();
  Rows trainingRows(session.info(), training), evaluationRows(session.info(), evaluation);
  // The caller's arrays may end with this call. What the caller bound to the session stays.
  llvm::scope_exit unbind([&] {
    if (trainingRows.get())
      tinyc_bind_training(session.get(), nullptr);
    if (evaluationRows.get())
      tinyc_bind_evaluation(session.get(), nullptr);
  });
  if (trainingRows.get())
    session.bind_training(*trainingRows.get());
  if (evaluationRows.get())
    session.bind_evaluation(*evaluationRows.get());

  auto settings = sized<tinyc_run>();
  settings.steps = options.steps;
  settings.epochs = options.epochs;
  std::vector<float> losses;
  const tinyc_record *last = nullptr;
  session.realize(settings, [&](const tinyc_record &record) {
    if (record.event == TINYC_EVENT_TRAIN)
      losses.push_back(static_cast<float>(record.loss));
    if (record.event == TINYC_EVENT_EVAL || !last)
      last = &record;
    return !options.on_record || options.on_record(record);
  });
  require(last, "the run's ", session.progress().total_steps,
          " steps are already done; give more 'steps' to go on");
  return {scoresOf(session.info(), *last), std::move(losses)};
}

Scores CompiledModel::evaluate(const Data &data) {
  const tinyc_info &info = session().info();
  return scoresOf(info, session().evaluate(Rows(info, data).get()));
}

void CompiledModel::predictInto(const std::string &output, const Data &data, DType dtype,
                                const std::function<void *(size_t)> &allocate) {
  const tinyc_info &info = session().info();
  size_t position = find("output", output, info.outputs, info.output_count);
  const tinyc_tensor &tensor = *info.outputs[position];
  require(dtype == std::max(dtypeOf(tensor), DType::U8), "the output '", output, "' is ",
          dtypeOf(tensor), ", not ", dtype);
  Rows rows(info, data);
  std::vector<void *> outputs(info.output_count);
  outputs[position] =
      allocate(llvm::product_of(shapeOf(tensor)) * (tensor.per_row ? rows.count : 1));
  if (tinyc_status status = tinyc_predict(session().get(), rows.get(), outputs.data()))
    throw SessionError(status, tinyc_message(session().get()));
}

} // namespace tinyc
