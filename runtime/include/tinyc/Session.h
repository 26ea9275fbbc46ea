// A header-only C++17 wrapper of tinyc/runtime.h, which documents each call. Failures throw.

#pragma once

#include "tinyc/runtime.h"

#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace tinyc {

class SessionError : public std::runtime_error {
public:
  SessionError(tinyc_status status, const std::string &message)
      : std::runtime_error(message), code(status) {}

  tinyc_status status() const { return code; }

private:
  tinyc_status code;
};

/// One of the interface's structs, zeroed and with its size set.
template <typename Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof(Struct);
  return value;
}

class Session {
public:
  /// Returns false to end the run. What it throws comes out of `realize`.
  using Observer = std::function<bool(const tinyc_record &)>;

  explicit Session(const tinyc_model *model,
                   const tinyc_options &options = sized<tinyc_options>()) {
    std::string message(TINYC_MESSAGE_BYTES, '\0');
    tinyc_session *created = nullptr;
    if (tinyc_status status =
            tinyc_create(model, &options, &created, message.data(), message.size()))
      throw SessionError(status, message.substr(0, message.find('\0')));
    session.reset(created);
  }

  tinyc_session *get() const { return session.get(); }
  const tinyc_info &info() const { return *progress().info; }
  const tinyc_progress &progress() const { return *tinyc_get_progress(get()); }

  void bind_training(const tinyc_data &data) { check(tinyc_bind_training(get(), &data)); }
  void bind_evaluation(const tinyc_data &data) { check(tinyc_bind_evaluation(get(), &data)); }
  void set_total_steps(int64_t steps) { check(tinyc_set_total_steps(get(), steps)); }
  void set_rate_scale(double scale) { check(tinyc_set_rate_scale(get(), scale)); }

  /// An `observer` takes the place of `run.on_record`.
  void realize(const tinyc_run &given = sized<tinyc_run>(), const Observer &observer = nullptr) {
    if (!observer)
      return check(tinyc_realize(get(), &given));
    struct Call {
      const Observer &observer;
      std::exception_ptr thrown;
    } call{observer, nullptr};
    tinyc_run run = given;
    run.user = &call;
    run.on_record = [](void *user, const tinyc_record *record) {
      auto &self = *static_cast<Call *>(user);
      try {
        return !self.thrown && self.observer(*record) ? 0 : 1;
      } catch (...) { // The library's frames cannot be unwound.
        self.thrown = std::current_exception();
        return 1;
      }
    };
    const tinyc_status status = tinyc_realize(get(), &run);
    if (call.thrown)
      std::rethrow_exception(call.thrown);
    check(status);
  }

  void initialize_from_data(const tinyc_data *data = nullptr) {
    check(tinyc_initialize_from_data(get(), data));
  }

  const tinyc_record &step(const void *const *inputs = nullptr) {
    const tinyc_record *record = nullptr;
    check(tinyc_step(get(), inputs, &record));
    return *record;
  }

  const tinyc_record &evaluate(const tinyc_data *data = nullptr) {
    const tinyc_record *record = nullptr;
    check(tinyc_evaluate(get(), data, &record));
    return *record;
  }

  void predict(const tinyc_data &data, void *const *outputs) {
    check(tinyc_predict(get(), &data, outputs));
  }

  /// `Element` is the tensor's own type, or any one of a single byte for its bytes.
  template <typename Element = float>
  std::vector<Element> read(const std::string &name) const {
    std::vector<Element> values(checkType<Element>(name) / sizeof(Element));
    check(tinyc_read(get(), name.c_str(), values.data(), values.size() * sizeof(Element)));
    return values;
  }

  template <typename Element = float>
  void write(const std::string &name, const std::vector<Element> &values) {
    checkType<Element>(name);
    check(tinyc_write(get(), name.c_str(), values.data(), values.size() * sizeof(Element)));
  }

  /// Returns the file's note.
  std::string load(const std::string &path) {
    const char *note = "";
    check(tinyc_load(get(), path.c_str(), &note));
    return note;
  }

  struct PartialLoad {
    std::string note, skipped;
  };
  PartialLoad load_partial(const std::string &path) {
    const char *note = "", *skipped = "";
    check(tinyc_load_partial(get(), path.c_str(), &note, &skipped));
    return {note, skipped};
  }

  struct Loaded {
    /// One per file.
    std::vector<std::string> notes;
    std::string summary, skipped;
  };
  Loaded load_files(const std::vector<std::string> &paths, uint32_t flags = 0) {
    require(TINYC_HAS(get()->api, load_files), "load several files");
    std::vector<const char *> list;
    list.reserve(paths.size());
    for (const std::string &path : paths)
      list.push_back(path.c_str());
    const tinyc_loaded *loaded = nullptr;
    check(tinyc_load_files(get(), list.data(), static_cast<int64_t>(list.size()), flags, &loaded));
    return {{loaded->notes, loaded->notes + list.size()}, loaded->summary, loaded->skipped};
  }

  void save(const std::string &path, const std::string &note = "") const {
    check(tinyc_save(get(), path.c_str(), note.c_str()));
  }
  void save_trained(const std::string &path, const std::string &note = "") const {
    require(TINYC_HAS(get()->api, save_trained), "save only the trained tensors");
    check(tinyc_save_trained(get(), path.c_str(), note.c_str()));
  }
  void save_gradients(const std::string &path) const {
    check(tinyc_save_gradients(get(), path.c_str()));
  }
  void checkpoint(const std::string &path, const std::string &note = "") const {
    check(tinyc_checkpoint(get(), path.c_str(), note.c_str()));
  }

  /// Returns the checkpoint's note.
  std::string resume(const std::string &path) {
    const char *note = "";
    check(tinyc_resume(get(), path.c_str(), &note));
    return note;
  }

  void use_variant(const tinyc_model *variant) {
    require(TINYC_HAS(get()->api, use_variant), "have variants");
    check(tinyc_use_variant(get(), variant));
  }

  const tinyc_record &step_in_variants(const tinyc_model *const *variants,
                                       const void *const *const *inputs) {
    require(TINYC_HAS(get()->api, step_in_variants), "have variants");
    const tinyc_record *record = nullptr;
    check(tinyc_step_in_variants(get(), variants, inputs, &record));
    return *record;
  }
  const tinyc_record &evaluate_more(const tinyc_data &data) {
    require(TINYC_HAS(get()->api, evaluate_more), "add to an evaluation");
    const tinyc_record *record = nullptr;
    check(tinyc_evaluate_more(get(), &data, &record));
    return *record;
  }
  void set_step(int64_t step) {
    require(TINYC_HAS(get()->api, set_step), "set the step");
    check(tinyc_set_step(get(), step));
  }

  void profile(double *seconds) { check(tinyc_profile(get(), seconds)); }

private:
  struct Destroy {
    void operator()(tinyc_session *session) const { tinyc_destroy(session); }
  };

  void check(tinyc_status status) const {
    if (status != TINYC_OK)
      throw SessionError(status, tinyc_message(get()));
  }

  static void require(bool hasCall, const std::string &task) {
    if (!hasCall)
      throw SessionError(TINYC_ERROR_UNSUPPORTED,
                         "the library is too old to " + task + "; compile the model again");
  }

  template <typename Element>
  static bool suits(tinyc_dtype dtype) {
    constexpr bool isWhole = std::is_integral_v<Element>;
    return sizeof(Element) == 1 || (dtype == TINYC_F32 && std::is_same_v<Element, float>) ||
           (dtype == TINYC_I32 && isWhole && sizeof(Element) == 4) ||
           (dtype == TINYC_I64 && isWhole && sizeof(Element) == 8);
  }

  /// The tensor's bytes, or 0. The library checks names and sizes, but cannot see the host's type.
  template <typename Element>
  size_t checkType(const std::string &name) const {
    for (int64_t i = 0; i < info().state_count; ++i) {
      const tinyc_tensor &tensor = *info().state[i];
      if (name != tensor.name)
        continue;
      if (!suits<Element>(tensor.dtype))
        throw SessionError(TINYC_ERROR_ARGUMENT, "'" + name + "' has elements of another type");
      return static_cast<size_t>(tensor.bytes);
    }
    return 0;
  }

  std::unique_ptr<tinyc_session, Destroy> session;
};

} // namespace tinyc
