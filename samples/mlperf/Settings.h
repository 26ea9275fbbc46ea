// A task's sizes and rates. Each has the reference's value and one for a small run, and the command
// line can override it.

#pragma once

#include <tinyc/tinyc.h>

namespace mlperf {

using namespace tinyc;

/// Takes `small` and `NAME=VALUE`.
void readSettings(const std::vector<std::string> &words);
/// Those that have been asked for, as JSON. Refuses an override that none of them took.
std::string describeSettings();

/// From 1 on, or from 0 if one of the defaults is.
int64_t count(const std::string &name, int64_t reference, std::optional<int64_t> small = {});
double number(const std::string &name, double reference, std::optional<double> small = {});
/// The first word is the default. Gives the place of the chosen one.
size_t choice(const std::string &name, const std::vector<std::string> &words);

/// Random numbers, for each row of the batch. With `draws=given` they are inputs instead, so that
/// another program can make the same choices.
class Draws {
public:
  Tensor uniform(const std::string &name, const Shape &shape) const {
    return areGiven ? given(name, shape) : rand(shape, {.per_row = true});
  }
  Tensor normal(const std::string &name, const Shape &shape) const {
    return areGiven ? given(name, shape) : randn(shape, {.per_row = true});
  }

private:
  static Tensor given(const std::string &name, const Shape &shape) {
    return input("draws." + name, {shape.begin() + 1, shape.end()});
  }

  bool areGiven = choice("draws", {"random", "given"}) == 1;
};

} // namespace mlperf
