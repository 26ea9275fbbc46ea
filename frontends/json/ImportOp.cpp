// The op that stands for a program of PyTorch's.

#include "frontends/json/OpTable.h"

#include "llvm/Support/Path.h"

namespace tinyc::json {

/// A relative path starts from the model's folder. Empty for null.
static std::string pathOf(const Value &file, const Source &model) {
  llvm::SmallString<256> path = file.isNull() ? "" : file.text();
  if (!path.empty())
    llvm::sys::path::make_absolute(llvm::sys::path::parent_path(model.name()), path);
  return std::string(path);
}

static std::vector<Tensor> applyProgram(const Application &to, const ImportOptions &options) {
  const Source &model = *to.attributes.place.source;
  const std::array paths = {pathOf(to.attributes["file"], model),
                            pathOf(to.attributes["eval_file"], model)};
  return to.archives.try_emplace(paths, paths[0], paths[1]).first->second(to.tensors(), options);
}

void addImport(OpTable &table) {
  auto countResults = [](const Value &attributes) {
    return decode<std::optional<int64_t>>(attributes["results"]).value_or(1);
  };
  Argument<ImportOptions> argument = options<ImportOptions>(
      {{"prefix", &ImportOptions::prefix}, {"strip_prefix", &ImportOptions::strip_prefix}});
  argument.read = [=, read = argument.read](const Value &attributes) {
    ImportOptions result = read(attributes);
    result.results = countResults(attributes);
    return result;
  };
  llvm::append_values(argument.fields,
                      Field{"file", Type::Kind::String, true, "An archive of torch.export.save."},
                      Field{"eval_file", Type(Type::Kind::String).orNull(), false,
                            "The same, exported in evaluation mode."},
                      Field{"results", Type::integer(1), false,
                            "How many of its tensor results to take. Default: 1."});
  Op &op = table.addGeneral("pt2", 1, Op::unbounded, applyProgram, argument);
  op.countResults = countResults;
  op.nameResult = [](int64_t index) { return std::to_string(index); };
}

} // namespace tinyc::json
