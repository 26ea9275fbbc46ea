#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/support/Json.h"

#include <algorithm>

namespace tinyc::run {
namespace {

using Tensors = std::vector<const tinyc_tensor *>;

Tensors withRole(const Library &library, tinyc_role role) {
  auto all = role == TINYC_INPUT    ? library.inputs()
             : role == TINYC_OUTPUT ? library.outputs()
                                    : library.state();
  Tensors tensors;
  std::ranges::copy_if(all, std::back_inserter(tensors),
                       [&](const tinyc_tensor *tensor) { return tensor->role == role; });
  return tensors;
}

constexpr std::array<std::pair<const char *, tinyc_role>, 4> listedRoles = {
    {{"inputs", TINYC_INPUT},
     {"outputs", TINYC_OUTPUT},
     {"parameters", TINYC_PARAMETER},
     {"buffers", TINYC_BUFFER}}};

/// With the compiled batch, as the model writes it.
Shape fullShape(const tinyc_tensor &tensor, const tinyc_info &info) {
  Shape shape = shapeOf(tensor);
  if (tensor.role == TINYC_INPUT)
    shape.insert(shape.begin(), info.batch > 0 ? info.batch : info.eval_batch);
  else if (tensor.per_row)
    shape.front() *= info.eval_batch;
  return shape;
}

/// A newer library may know more values.
const char *nameAmong(std::span<const char *const> names, size_t value) {
  return value < names.size() ? names[value] : "unknown";
}

const char *samplerName(const tinyc_info &info) {
  return nameAmong(std::array{"shuffle", "sequential", "random"}, info.sampler);
}

const char *kindOf(const tinyc_device &device) {
  return nameAmong(std::array{"discrete", "integrated", "other", "software"}, device.kind);
}

const char *predictionName(const ClassFacts &facts) {
  return nameAmong(std::array{"none", "logits", "probabilities", "binary_logit",
                              "binary_probability", "class_number"},
                   facts.prediction);
}

Json describeTensor(const tinyc_tensor &tensor, const Library &library) {
  Json json = {{"name", tensor.name},
               {"dtype", nameOf(typeOf(tensor))},
               {"shape", fullShape(tensor, library.info())}};
  ClassFacts facts = classFactsOf(tensor);
  if (facts.classes > 0)
    json["classes"] = facts.classes;
  if (facts.classes > 0 && tensor.role == TINYC_OUTPUT) {
    json["prediction"] = predictionName(facts);
    json["class_axis"] = facts.axis >= 0 ? Json(facts.axis) : Json();
    json["label_input"] =
        facts.labelInput >= 0 ? Json(library.inputs()[facts.labelInput]->name) : Json();
  }
  return json;
}

std::string describeClasses(const tinyc_tensor &tensor, const Library &library) {
  ClassFacts facts = classFactsOf(tensor);
  if (facts.classes == 0)
    return "";
  if (tensor.role != TINYC_OUTPUT)
    return concat("labels of ", facts.classes, " classes");
  return concat(join(split(predictionName(facts), '_'), " "), " of ", facts.classes, " classes",
                facts.axis >= 0 ? concat(" along axis ", facts.axis) : "",
                facts.labelInput >= 0 ? ", for " + quote(library.inputs()[facts.labelInput]->name)
                                      : "");
}

void addDevices(const Library::Devices &devices, Json &json) {
  Json &list = json["devices"] = Json::array();
  for (const tinyc_device &device : devices.list)
    list.push_back({{"number", device.number},
                    {"name", device.name},
                    {"kind", kindOf(device)},
                    {"memory_bytes", device.memory_bytes},
                    {"default", device.is_default != 0},
                    {"problem", device.problem[0] ? Json(device.problem) : Json()}});
  if (!devices.problem.empty())
    json["driver_problem"] = devices.problem;
}

std::string listDevices(const Library::Devices &devices) {
  if (!devices.problem.empty())
    return concat("devices\n", formatTable({{"none: " + devices.problem}}, "<"));
  std::vector<std::vector<std::string>> rows;
  rows.reserve(devices.list.size());
  for (const tinyc_device &device : devices.list)
    rows.push_back({concat(device.number), device.name, kindOf(device),
                    formatBytes(device.memory_bytes),
                    device.problem[0]   ? concat("unusable: ", device.problem)
                    : device.is_default ? "default"
                                        : ""});
  return rows.empty() ? "" : concat("devices\n", formatTable(rows, "><<><"));
}

/// 0 for a model that trains only in one process.
int64_t allReduceBytesOf(const tinyc_info &info) {
  return (info.distributed ? *info.distributed : info).all_reduce_bytes;
}

std::string describeRanks(const tinyc_info &info) {
  if (allReduceBytesOf(info) == 0)
    return "one";
  return concat(info.ranks ? concat(info.ranks) : "any number", "; several sum ",
                formatBytes(allReduceBytesOf(info)), " a step, in ",
                formatBytes((info.distributed ? *info.distributed : info).arena_bytes),
                " of memory each");
}

Json toJson(const Library &library) {
  const tinyc_info &info = library.info();
  Json json = {{"name", info.name},
               {"compiler_version", info.compiler_version},
               {"target", info.target},
               {"arch", info.arch},
               {"archs", split(info.archs, ',')},
               {"eval_batch", info.eval_batch}};
  for (auto [key, role] : listedRoles) {
    Json &list = json[key] = Json::array();
    for (const tinyc_tensor *tensor : withRole(library, role))
      list.push_back(describeTensor(*tensor, library));
  }
  json["parameter_count"] = library.countValues(TINYC_PARAMETER);
  json["train"] = nullptr;
  if (info.uses & TINYC_USE_TRAIN)
    json["train"] = {{"batch", info.batch},
                     {"accumulate", info.accumulate},
                     {"ranks", info.ranks},
                     {"all_reduce_bytes", allReduceBytesOf(info)},
                     {"steps", info.steps},
                     {"epochs", info.epochs},
                     {"eval_every",
                      info.eval_every == TINYC_EVERY_EPOCH ? Json("epoch") : Json(info.eval_every)},
                     {"sampler", samplerName(info)},
                     {"metrics", library.metrics()},
                     {"optimizer_groups", info.optimizer_groups},
                     {"keeps_gradients", info.keeps_gradients != 0},
                     {"step_flops", info.step_flops}};
  json["memory"] = {{"arena_bytes", info.arena_bytes},
                    {"arena_bytes_per_thread", info.arena_bytes_per_thread},
                    {"state_bytes", info.state_bytes}};
  addDevices(library.devices(), json);
  Json &kernels = json["kernels"] = Json::array();
  for (const tinyc_kernel *kernel : library.kernels())
    kernels.push_back({{"name", kernel->name},
                       {"function", kernel->function},
                       {"nodes", kernel->nodes},
                       {"tasks", kernel->tasks},
                       {"flops", kernel->flops},
                       {"bytes", kernel->bytes}});
  return json;
}

std::string describeRecipe(const tinyc_info &info) {
  if (!(info.uses & TINYC_USE_TRAIN))
    return "none: the model only predicts";
  return concat(info.epochs  ? counted(info.epochs, "epoch") + ", "
                : info.steps ? counted(info.steps, "step") + ", "
                             : "",
                counted(info.batch * info.accumulate, "row"), " and ",
                formatBrief(static_cast<double>(info.step_flops) / 1e9), " GFLOP a step, ",
                samplerName(info), " sampler", info.keeps_gradients ? ", gradients kept" : "");
}

std::string countKernels(const Library &library) {
  std::map<std::string, int64_t> counts;
  for (const tinyc_kernel *kernel : library.kernels())
    ++counts[kernel->function];
  return join(counts, ", ",
              [](const auto &entry) { return concat(entry.second, " in ", entry.first); });
}

std::string toPlainText(const Library &library) {
  const tinyc_info &info = library.info();
  std::string text =
      concat(printable(info.name), ", compiled by tinyc ", info.compiler_version, "\n");
  std::string perThread =
      std::string_view(info.target) == "cpu"
          ? concat(", plus ", formatBytes(info.arena_bytes_per_thread), " a thread")
          : "";
  text += formatTable({{"target", concat(info.target, " (", info.archs, ")")},
                       {"training", describeRecipe(info)},
                       {"ranks", describeRanks(info)},
                       {"metrics", quoteAll(library.metrics())},
                       {"parameters", concat(library.countValues(TINYC_PARAMETER))},
                       {"kernels", countKernels(library)},
                       {"memory", concat(formatBytes(info.arena_bytes), ", of which ",
                                         formatBytes(info.state_bytes), " is state", perThread)}},
                      "<<");
  text += listDevices(library.devices());
  for (auto [title, role] : listedRoles) {
    std::vector<std::vector<std::string>> rows;
    for (const tinyc_tensor *tensor : withRole(library, role))
      rows.push_back({tensor->name, std::string(nameOf(typeOf(*tensor))),
                      formatShape(fullShape(*tensor, info)), describeClasses(*tensor, library)});
    if (!rows.empty())
      text += concat(title, "\n", formatTable(rows, "<<<<"));
  }
  return text;
}

} // namespace

ExitStatus describe(const Library &library, const Options &options) {
  print(options.json ? toText(toJson(library), 2) + "\n" : toPlainText(library));
  return ExitStatus::Done;
}

} // namespace tinyc::run
