// A name is taken apart into words and numbers. Two files are a pair if the same ones are left
// without those that only say which side a file is on.

#include "tools/tinyc-run/images/Pairing.h"

#include "tools/tinyc-run/images/Image.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <unordered_map>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

using Words = std::vector<std::string>;

const Words maskWords = {"mask", "label", "seg", "segmentation", "annotation", "gt"};
const Words pictureWords = {"image", "img", "picture", "photo", "input", "target"};

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c & 0x80) != 0; }

bool isNumber(const std::string &word) { return isDigit(word.front()); }

/// Runs of letters in lower case, and runs of digits without leading zeros.
Words wordsOf(std::string_view text) {
  Words words;
  std::string lower = lowerCase(text);
  for (auto start = lower.begin(), end = start; start != lower.end(); start = end) {
    end = std::find_if_not(start + 1, lower.end(), isDigit(*start) ? isDigit : isLetter);
    if (!isDigit(*start) && !isLetter(*start))
      ++start;
    while (end - start > 1 && *start == '0')
      ++start;
    if (start != end)
      words.emplace_back(start, end);
  }
  return words;
}

/// In the singular or the plural.
bool isAmong(const std::string &word, const Words &list) {
  return std::ranges::any_of(list, [&](const std::string &other) {
    return word == other || word == other + "s" || word + "s" == other;
  });
}

/// Also without the inner extension of a name such as `1.jpg.png`.
std::string stemOf(fs::path path) {
  for (path = path.stem(); isImageExtension(path.extension().string());)
    path = path.stem();
  return path.string();
}

/// The words that tell the two sides apart: the usual ones, and their inputs' and folders' names.
Words sideWordsOf(const Side &first, const Side &second) {
  Words words = maskWords;
  words.insert(words.end(), pictureWords.begin(), pictureWords.end());
  for (const Side *side : {&first, &second}) {
    fs::path folder = (fs::path(side->files.root()) / "").parent_path().filename();
    for (const std::string &name : {side->input.name, folder.string()})
      // Shorter words and numbers are as likely to be what tells two pictures apart.
      if (Words own = wordsOf(name); own.size() == 1 && own[0].size() > 2 && !isNumber(own[0]))
        words.push_back(own[0]);
  }
  return words;
}

/// How many words to leave out at either end of every name.
struct Trim {
  size_t front = 0, back = 0;
};

/// The names of one side's files.
class Names {
public:
  Names(const ImageFiles &files, const Words &sideWords) {
    auto ownWords = [&](std::string_view text) {
      Words words = wordsOf(text);
      std::erase_if(words, [&](const std::string &word) { return isAmong(word, sideWords); });
      return words;
    };
    for (int64_t row = 0; row < files.rows(); ++row) {
      fs::path path = files.nameOf(row);
      folders.push_back(join(ownWords(path.parent_path().string()), " "));
      stems.push_back(ownWords(stemOf(path)));
    }
  }

  bool isFlat() const { return std::ranges::all_of(folders, &std::string::empty); }

  /// The ways to leave out what all the names start or end with, such as the `_L` of `0001_L`.
  /// A number is left out only after a word, as in `_manual1`, and only if several names share it.
  std::vector<Trim> trims() const {
    const Words &first = stems.front();
    size_t shortest = std::ranges::min(stems, {}, &Words::size).size();
    auto isShared = [&](auto wordAt) {
      return std::ranges::all_of(stems,
                                 [&](const Words &stem) { return wordAt(stem) == wordAt(first); });
    };
    std::vector<Trim> trims;
    for (size_t front = 0; front == 0 || front < shortest; ++front) {
      trims.push_back({front, 0});
      for (size_t back = 1; front + back < shortest; ++back) {
        auto last = [&](const Words &stem) -> const std::string & { return stem.end()[-back]; };
        if (!isShared(last) || (isNumber(last(first)) && stems.size() == 1))
          break;
        if (!isNumber(last(first)))
          trims.push_back({front, back});
      }
      auto next = [&](const Words &stem) -> const std::string & { return stem[front]; };
      if (shortest == 0 || !isShared(next) || isNumber(next(first)))
        break;
    }
    return trims;
  }

  std::vector<std::string> keys(Trim trim, bool withFolders) const {
    std::vector<std::string> keys;
    for (size_t row = 0; row < stems.size(); ++row) {
      std::span kept(stems[row].begin() + trim.front, stems[row].end() - trim.back);
      keys.push_back(concat(withFolders ? folders[row] : "", "/", join(kept, " ")));
    }
    return keys;
  }

private:
  std::vector<std::string> folders;
  std::vector<Words> stems;
};

/// For each picture, the partners that have its key.
using Candidates = std::vector<std::vector<int64_t>>;

Candidates match(const std::vector<std::string> &pictures,
                 const std::vector<std::string> &partners) {
  std::unordered_map<std::string_view, std::vector<int64_t>> rowsByKey;
  for (int64_t row = 0; const std::string &key : partners)
    rowsByKey[key].push_back(row++);
  Candidates candidates;
  for (const std::string &key : pictures)
    candidates.push_back(rowsByKey[key]);
  return candidates;
}

int64_t countUnmatched(const Candidates &candidates) {
  return std::ranges::count_if(candidates, &std::vector<int64_t>::empty);
}

/// By the trimming that matches the most pictures; the least, if several do.
Candidates findCandidates(const Side &pictures, const Side &partners) {
  Words sideWords = sideWordsOf(pictures, partners);
  const Names first(pictures.files, sideWords), second(partners.files, sideWords);
  bool withFolders = !first.isFlat() && !second.isFlat();
  std::vector<Trim> partnerTrims = second.trims();
  Candidates best(pictures.files.rows());
  for (Trim trim : first.trims()) {
    std::vector<std::string> keys = first.keys(trim, withFolders);
    for (Trim partnerTrim : partnerTrims) {
      // `noisy_1` goes with `clean_1`, but `dog_1_mask` is not the mask of `cat_1`.
      if (partners.isMask && trim.front > 0 && partnerTrim.front > 0)
        continue;
      Candidates candidates = match(keys, second.keys(partnerTrim, withFolders));
      if (countUnmatched(candidates) < countUnmatched(best))
        best = std::move(candidates);
      if (countUnmatched(best) == 0)
        return best;
    }
  }
  return best;
}

/// Of names that differ only in case, zeros or punctuation, keeps the one that is spelled as the
/// picture's.
void preferSameSpelling(std::string_view picture, const ImageFiles &partners,
                        std::vector<int64_t> &candidates) {
  std::string stem = stemOf(picture);
  Words first = wordsOf(stemOf(partners.nameOf(candidates.front())));
  std::vector<int64_t> alike;
  for (int64_t row : candidates) {
    std::string other = stemOf(partners.nameOf(row));
    if (wordsOf(other) != first)
      return;
    size_t at = other.find(stem);
    if (at != std::string::npos && (at == 0 || !isDigit(other[at - 1])))
      alike.push_back(row);
  }
  if (alike.size() == 1)
    candidates = alike;
}

bool haveSameNames(const ImageFiles &first, const ImageFiles &second) {
  bool areSame = first.rows() == second.rows();
  for (int64_t row = 0; areSame && row < first.rows(); ++row)
    areSame = first.nameOf(row) == second.nameOf(row);
  return areSame;
}

std::string quoteNames(const ImageFiles &files, std::span<const int64_t> rows) {
  std::vector<std::string> names;
  for (int64_t row : rows)
    names.emplace_back(files.nameOf(row));
  return quoteAll(names);
}

} // namespace

std::vector<int64_t> pairByName(const Side &pictures, const Side &partners) {
  const ImageFiles &own = pictures.files, &other = partners.files;
  std::vector<int64_t> pairs(own.rows());
  if ((own.isSingle() && other.isSingle()) || haveSameNames(own, other)) {
    std::iota(pairs.begin(), pairs.end(), 0);
    return pairs;
  }

  Candidates candidates = findCandidates(pictures, partners);
  std::string kind = concat(partners.isMask ? "mask" : "partner", " for input ",
                            quote(partners.input.name), " in ", other.root());
  std::vector<int64_t> owners(other.rows(), -1);
  for (int64_t row = 0; row < own.rows(); ++row) {
    std::vector<int64_t> &found = candidates[row];
    if (found.empty())
      fail(own.pathOf(row), ": has no ", kind, "; it would be named like ",
           quote(stemOf(own.nameOf(row)) + (partners.isMask ? "_mask.png" : ".png")),
           ". Pictures without one: ", countUnmatched(candidates), " of ", own.rows());
    if (found.size() > 1)
      preferSameSpelling(own.nameOf(row), other, found);
    if (found.size() > 1)
      fail(own.pathOf(row), ": has more than one ", kind, ": ", quoteNames(other, found));
    pairs[row] = found.front();
    if (int64_t rival = std::exchange(owners[pairs[row]], row); rival >= 0)
      fail(own.pathOf(row), ": has the same ", kind, " as ", quote(own.nameOf(rival)), ": ",
           quote(other.nameOf(pairs[row])));
  }
  return pairs;
}

ImageFiles separateMasks(const ImageFiles &both, bool wantsMasks) {
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < both.rows(); ++row)
    if (std::ranges::any_of(wordsOf(both.nameOf(row)), [](const std::string &word) {
          return isAmong(word, maskWords);
        }) == wantsMasks)
      rows.push_back(row);
  if (rows.empty())
    fail(both.root(),
         ": is given for both pictures and masks, so the masks' names, and no others, "
         "must have one of the words ",
         quoteAll(maskWords));
  return both.select(rows);
}

} // namespace tinyc::run
