// Most changes to the bytes of a JSON file only break its syntax. So this mostly changes one value.

#include <nlohmann/json.hpp>

#include <random>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace {

/// Keeps the order of keys, which matters in a model's `config` and `inputs`.
using Json = nlohmann::ordered_json;

Json parse(const uint8_t *data, size_t size) {
  auto isShallow = [](int depth, Json::parse_event_t, const Json &) { return depth < 32; };
  return Json::parse(data, data + size, isShallow, /*allow_exceptions=*/false,
                     /*ignore_comments=*/true);
}

/// 0 if it does not fit.
size_t write(const Json &json, uint8_t *out, size_t maxSize) {
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text.size() <= maxSize ? text.copy(reinterpret_cast<char *>(out), maxSize) : 0;
}

void listValues(Json &json, std::vector<Json *> &values) {
  values.push_back(&json);
  if (json.is_structured())
    for (Json &item : json)
      listValues(item, values);
}

class Mutator {
public:
  explicit Mutator(unsigned seed) : random(seed) {}

  bool oneIn(size_t count) { return random() % count == 0; }

  void change(Json &root) {
    Json &value = pickIn(root);
    if (oneIn(4))
      graft(pickIn(root), value);
    else if (value.is_string() && !oneIn(4))
      value = changed(value.get<std::string>());
    else if (value.is_structured() && !value.empty())
      value.erase(std::next(value.begin(), random() % value.size()));
    else
      value = oneIn(8) ? Json{awkwardValue(), awkwardValue()} : awkwardValue();
  }

  /// Puts a copy of `donor`, or of one of its members, in or in place of `value`.
  void graft(Json donor, Json &value) {
    if (value.is_array() && !oneIn(4)) {
      value.insert(value.begin() + random() % (value.size() + 1), std::move(donor));
    } else if (value.is_object() && donor.is_object() && !donor.empty()) {
      const auto member = std::next(donor.begin(), random() % donor.size());
      value[member.key()] = member.value();
    } else {
      value = std::move(donor);
    }
  }

  Json &pickIn(Json &root) {
    std::vector<Json *> values;
    listValues(root, values);
    return *values[random() % values.size()];
  }

private:
  Json awkwardValue() {
    static const Json others = Json::parse(R"([2147483648, 68719476736, 4611686018427387904,
      9223372036854775807, -9223372036854775808, -4294967296, 0.5, -0.5, 1e300, 1e-300, "=1e999",
      "=1e999 * 0", "=batch", "=batch * 2 // 3", "=index", "_", true, false, null, [], {}])");
    return oneIn(2) ? Json(static_cast<int>(random() % 12) - 3) : others[random() % others.size()];
  }

  static std::string changed(std::string text) {
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(text.data()), size, text.size()));
    return text;
  }

  std::mt19937 random;
};

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                                          unsigned seed) {
  Mutator mutator(seed);
  if (Json json = parse(data, size); !json.is_discarded() && !mutator.oneIn(8)) {
    mutator.change(json);
    if (const size_t written = write(json, data, maxSize))
      return written;
  }
  return LLVMFuzzerMutate(data, size, maxSize);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t firstSize,
                                            const uint8_t *second, size_t secondSize, uint8_t *out,
                                            size_t maxSize, unsigned seed) {
  Json json = parse(first, firstSize), other = parse(second, secondSize);
  if (json.is_discarded() || other.is_discarded())
    return 0;
  Mutator mutator(seed);
  mutator.graft(mutator.pickIn(other), mutator.pickIn(json));
  return write(json, out, maxSize);
}
