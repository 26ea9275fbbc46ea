#include "runtime/session/Matching.h"

#include "runtime/session/Fit.h"
#include "runtime/support/Element.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

/// The length of the part that DistributedDataParallel, torch.compile or the like put at the start
/// of `name`, or 0.
size_t wrapperLength(const char *name) {
  for (const char *wrapper :
       {"module.", "_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module."})
    if (startsWith(name, wrapper))
      return strlen(wrapper);
  return 0;
}

/// With its dot, if it has one.
size_t firstPartLength(const char *name) {
  const size_t length = strcspn(name, ".");
  return length + (name[length] == '.');
}

/// Whether leaving out some wrappers makes `wanted`, which may have a layer named `module` itself.
bool wraps(const char *stored, const char *wanted) {
  while (*stored) {
    const size_t length = firstPartLength(stored);
    if (strncmp(stored, wanted, length) == 0)
      wanted += length;
    else if (!wrapperLength(stored))
      return false;
    stored += length;
  }
  return !*wanted;
}

/// BERT's files still have TensorFlow's names for a layer norm's tensors.
bool isSameName(std::string_view stored, std::string_view wanted) {
  using Names = std::pair<std::string_view, std::string_view>;
  for (const auto &[old, usual] :
       {Names("LayerNorm.gamma", "LayerNorm.weight"), Names("LayerNorm.beta", "LayerNorm.bias")})
    if (stored.ends_with(old) && wanted.ends_with(usual)) {
      stored.remove_suffix(old.size());
      wanted.remove_suffix(usual.size());
    }
  return stored == wanted;
}

/// The length of the whole parts that both names end with.
size_t commonEndLength(std::string_view a, std::string_view b) {
  const auto startsPart = [](std::string_view name, size_t length) {
    return length == name.size() || name[name.size() - length - 1] == '.';
  };
  size_t common = 0;
  for (size_t length = 1;
       length <= std::min(a.size(), b.size()) && a[a.size() - length] == b[b.size() - length];
       ++length)
    if (startsPart(a, length) && startsPart(b, length))
      common = length;
  return common;
}

void describe(std::string_view ofFile, std::string_view ofModel, Text &text) {
  text.print("the file's \"%.*s*\" as the model's \"%.*s*\"", static_cast<int>(ofFile.size()),
             ofFile.data(), static_cast<int>(ofModel.size()), ofModel.data());
}

} // namespace

tinyc_status Matcher::matchNames() {
  if (!listWants())
    return error.outOfMemory();
  pairEqualNames();
  return TINYC_OK;
}

tinyc_status Matcher::matchNamesAndPrefixes(Text &remarks) {
  if (!listWants() || !unwrapOffers())
    return error.outOfMemory();
  // The larger group of names goes first, so that a chance match cannot take one of them.
  TINYC_TRY(pairByPrefixes(remarks));
  pairEqualNames();
  return pairByPrefixes(remarks);
}

bool Matcher::listWants() {
  for (int64_t i = 0; i < program.info->state_count; ++i) {
    if (!isWeight(*program.info->state[i]))
      continue;
    if (!wants.push({program.info->state[i]->name, i, nullptr}))
      return false;
    for (const char *alias : program.placements[i].aliases)
      if (!wants.push({alias, i, nullptr}))
        return false;
  }
  return true;
}

bool Matcher::unwrapOffers() {
  for (const Offer &offer : file.offers) {
    if (!starts.push(unwrappedText.size()))
      return false;
    for (const char *part = offer.name; *part; part += firstPartLength(part))
      if (!wrapperLength(part))
        unwrappedText.print("%.*s", static_cast<int>(firstPartLength(part)), part);
    unwrappedText.print("%c", '\0');
  }
  return unwrappedText.isComplete();
}

void Matcher::take(Want &want, Offer &offer) {
  want.offer = &offer;
  offer.isTaken = offer.stored->used = true;
}

/// A model may itself have a layer named `module`, so the length that fits the most names wins.
size_t Matcher::commonWrapperLength() const {
  const char *first = file.offers.size() ? file.offers[0].name : "";
  size_t best = 0;
  for (size_t length = 0, mostFits = 0;; length += wrapperLength(first + length)) {
    size_t fits = 0;
    for (const Offer &offer : file.offers) {
      if (strncmp(offer.name, first, length) != 0)
        return best;
      fits += std::any_of(wants.begin(), wants.end(), [&](const Want &want) {
        return strcmp(offer.name + length, want.name) == 0;
      });
    }
    if (fits > mostFits)
      mostFits = fits, best = length;
    if (!wrapperLength(first + length))
      return best;
  }
}

void Matcher::pairEqualNames() {
  const size_t wrapper = commonWrapperLength();
  for (Want &want : wants)
    for (Offer &offer : file.offers)
      if (!want.offer && !offer.isTaken && isSameName(offer.name + wrapper, want.name))
        take(want, offer);

  for (Want &want : wants) {
    Offer *shortest = nullptr;
    for (Offer &offer : file.offers)
      if (!want.offer && !offer.isTaken && wraps(offer.name, want.name) &&
          (!shortest || strlen(offer.name) < strlen(shortest->name)))
        shortest = &offer;
    if (shortest)
      take(want, *shortest);
  }
}

bool Matcher::collectVotes() {
  votes.truncate(0);
  for (int64_t want = 0; want < wants.size(); ++want) {
    const tinyc_tensor &tensor = *program.info->state[wants[want].state];
    if (wants[want].offer || isBatchCounter(tensor.name))
      continue;
    const std::string_view wanted = wants[want].name;
    for (int64_t offer = 0; offer < file.offers.size(); ++offer) {
      if (file.offers[offer].isTaken || !hasShapeOf(file.offers[offer], tensor))
        continue;
      const std::string_view stored = unwrapped(offer);
      const size_t common = commonEndLength(stored, wanted);
      const Prefixes prefixes{{stored.data(), stored.size() - common},
                              {wanted.data(), wanted.size() - common}};
      // Two different layers that each have a "weight" have nothing in common.
      const bool sharesEnough = prefixes.ofFile.empty() || prefixes.ofModel.empty() ||
                                strchr(wanted.data() + prefixes.ofModel.size(), '.');
      if (common && sharesEnough && !votes.push({prefixes, want, offer}))
        return false;
    }
  }
  votes.sort([](const Vote &a, const Vote &b) {
    return std::pair(a.prefixes.ofFile, a.prefixes.ofModel) <
           std::pair(b.prefixes.ofFile, b.prefixes.ofModel);
  });
  return true;
}

/// A prefix must explain half of the names that are left on one side. Two prefixes must explain
/// half of all, since any two blocks of a network differ in just that way.
bool Matcher::isCredible(Votes candidate) const {
  const Prefixes &prefixes = candidate.front().prefixes;
  const bool countsAll = !prefixes.ofFile.empty() && !prefixes.ofModel.empty();
  const int64_t wanted = std::count_if(wants.begin(), wants.end(), [&](const Want &want) {
    return (countsAll || !want.offer) && !isBatchCounter(want.name);
  });
  const int64_t offered =
      std::count_if(file.offers.begin(), file.offers.end(), [&](const Offer &offer) {
        return (countsAll || !offer.isTaken) && !isBatchCounter(offer.name);
      });
  return 2 * std::ssize(candidate) >= std::min(wanted, offered);
}

tinyc_status Matcher::pairByPrefixes(Text &remarks) {
  const auto compete = [](Votes some, Votes others) {
    return std::find_first_of(some.begin(), some.end(), others.begin(), others.end(),
                              [](const Vote &a, const Vote &b) {
                                return a.want == b.want || a.offer == b.offer;
                              }) != some.end();
  };
  while (collectVotes()) {
    Votes best, rival;
    size_t unprefixed = 0;
    for (Vote *first = votes.begin(), *end = nullptr; first != votes.end(); first = end) {
      const Prefixes &prefixes = first->prefixes;
      end = std::find_if(first, votes.end(), [&](const Vote &vote) {
        return vote.prefixes.ofFile != prefixes.ofFile || vote.prefixes.ofModel != prefixes.ofModel;
      });
      const Votes candidate(first, end);
      if (prefixes.ofFile.empty() && prefixes.ofModel.empty())
        unprefixed = candidate.size();
      else if (candidate.size() > best.size() && isCredible(candidate))
        best = candidate;
      else if (candidate.size() == best.size() && compete(candidate, best) && isCredible(candidate))
        rival = candidate;
    }
    if (best.size() <= unprefixed)
      return TINYC_OK;

    const Prefixes &chosen = best.front().prefixes;
    if (rival.size() == best.size()) {
      Text choices;
      describe(chosen.ofFile, chosen.ofModel, choices);
      choices.print(", and ");
      describe(rival.front().prefixes.ofFile, rival.front().prefixes.ofModel, choices);
      return error.fail(TINYC_ERROR_FILE,
                        "%.400s: the names fit equally well in two ways: %.400s; save the tensors "
                        "under the model's names",
                        file.path, choices.data());
    }
    remarks.print(", with ");
    describe(chosen.ofFile, chosen.ofModel, remarks);
    pairBy(chosen);
  }
  return error.outOfMemory();
}

void Matcher::pairBy(const Prefixes &prefixes) {
  const auto after = [](std::string_view prefix, const char *name) {
    return strncmp(name, prefix.data(), prefix.size()) == 0 ? name + prefix.size() : nullptr;
  };
  for (Want &want : wants) {
    const char *wanted = after(prefixes.ofModel, want.name);
    for (int64_t i = 0; wanted && !want.offer && i < file.offers.size(); ++i)
      if (const char *stored = after(prefixes.ofFile, unwrapped(i));
          stored && !file.offers[i].isTaken && isSameName(stored, wanted))
        take(want, file.offers[i]);
  }
}

} // namespace tinyc::runtime
