// Thin slices keep the tensors between nests in cache. They also shorten the loops of products,
// and read the weights and the partial sums once per slice. Dynamic programming over the nests, in
// order, weighs the two.

#include "compiler/schedule/GroupCosts.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Factors.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

constexpr int64_t longestGroup = 40, fewestSlices = 8;
/// Waking the threads and waiting for the last, over all cores.
constexpr double kernelCycles = 4000;

/// A tensor as one nest uses it.
struct Use {
  double bytes = 0;
  bool isSliced = false, isResult = false;
  /// Among the row nests: its producer, the reader before this one, and its last reader. -1 stands
  /// for none, and the number of nests for a reader that is no row nest.
  int64_t producer = -1, previous = -1, last = -1;
};

struct Profile {
  SmallVector<Use> uses;
  double cycles = 0, slicedBytes = 0, sharedBytes = 0, partialBytes = 0;
  /// For a product: what a slice of the whole batch would lose to the start and end of its tiles.
  double overheadPerSlice = 0;
};

double overheadOf(RowNest &row) {
  if (!isContraction(row.nest))
    return 0;
  if (row.reducesRows())
    return 6.0 / productOf(row.nest.getReducing());
  const Variation variation(row.nest);
  DotOp dot = dotOf(row.nest);
  const LoopSet lhs = variation.of(dot.getLhs()), rhs = variation.of(dot.getRhs());
  if (contains(lhs & rhs, row.loop))
    return 0;
  const LoopSet own = contains(lhs, row.loop) ? lhs & ~rhs : rhs & ~lhs;
  double rows = 1;
  for (auto [loop, extent] : llvm::enumerate(row.nest.getParallel()))
    rows *= contains(own, loop) ? extent : 1;
  // A panel that has to be transposed is packed again for each slice.
  const unsigned vector = loopsByStride(row.nest, writesOf(row.nest)).back();
  const bool transposes = llvm::any_of(accessesOf(row.nest), [&](const Access &access) {
    return loopToTranspose(access, vector, variation).has_value() &&
           !access.map().isFunctionOfDim(row.loop);
  });
  return (transposes ? 14 : 2) / rows;
}

SmallVector<Profile> profilesOf(MutableArrayRef<RowNest> nests, const Machine &machine) {
  DenseMap<Operation *, int64_t> indices;
  for (auto [index, row] : llvm::enumerate(nests))
    indices[row.nest] = static_cast<int64_t>(index);
  DenseMap<Value, int64_t> lastSeen;
  SmallVector<Profile> profiles;
  for (auto [index, row] : llvm::enumerate(nests)) {
    const Variation variation(row.nest);
    llvm::MapVector<Value, Use> uses;
    for (const Access &access : accessesOf(row.nest)) {
      Use &use = uses[access.tensor];
      use.bytes += access.bytes();
      use.isResult = !access.isLoad();
      use.isSliced |=
          use.isResult ? !row.reducesRows() : variation.varies(access.op->getResult(0), row.loop);
    }
    Profile &profile = profiles.emplace_back();
    profile.cycles = cyclesOf(row.nest, machine);
    profile.overheadPerSlice = overheadOf(row);
    for (auto &[tensor, use] : uses) {
      if (tiny::tensorType(tensor).hasStaticShape())
        use.bytes = std::min<double>(use.bytes, bytesOf(tensor.getType()));
      use.producer = indices.lookup_or(tensor.getDefiningOp(), -1);
      use.previous = lastSeen.lookup_or(tensor, -1);
      lastSeen[tensor] = static_cast<int64_t>(index);
      if (use.isResult)
        for (Operation *user : tensor.getUsers())
          use.last = std::max(use.last, indices.lookup_or(user->getParentOp(), std::ssize(nests)));
      (use.isSliced ? profile.slicedBytes : profile.sharedBytes) += use.bytes;
      profile.partialBytes += use.isResult && !use.isSliced ? use.bytes : 0;
      profile.uses.push_back(use);
    }
  }
  return profiles;
}

class Estimator {
public:
  Estimator(MutableArrayRef<RowNest> nests, const Machine &machine)
      : profiles(profilesOf(nests, machine)), machine(machine) {}

  double alone(int64_t index) const {
    double cycles = profiles[index].cycles;
    for (const Use &use : profiles[index].uses)
      cycles += traffic(use);
    return cycles + (cycles > 4 * kernelCycles ? kernelCycles : 0);
  }

  /// Sets the group's tasks too.
  double together(Group &group) const {
    const auto slices = static_cast<double>(group.slices);
    double cycles = kernelCycles, widest = 0, shared = 0, touched = 0, partial = 0;
    for (int64_t index = group.first; index < group.end; ++index) {
      const Profile &profile = profiles[index];
      cycles += profile.cycles * (1 + profile.overheadPerSlice * slices) + 30 * slices;
      widest = std::max(widest, profile.slicedBytes / slices);
      shared += profile.sharedBytes;
      partial += profile.partialBytes;
      for (const Use &use : profile.uses) {
        const bool crosses = use.isResult ? use.last >= group.end : use.previous < group.first;
        cycles += crosses ? traffic(use) : 0;
        touched +=
            use.isSliced ? (crosses ? 0 : use.bytes) : use.bytes * slices * (1 + use.isResult);
      }
    }
    const double resident = 1.5 * widest + shared;
    const double missed = std::max(0.0, 1 - 0.7 * machine.cacheBytes / resident);
    group.tasks = tasksFor(group.slices, partial);
    const double partials = partial * group.tasks;
    return cycles + touched * ((1 - missed) / 64 + missed * machine.cyclesPerByte(resident)) +
           3 * partials * machine.cyclesPerByte(partials);
  }

private:
  double traffic(const Use &use) const {
    return use.bytes * machine.cyclesPerByte(use.bytes) * (use.isResult ? 2 : 1);
  }

  /// Each task has partial sums of its own, so large ones mean few tasks.
  static int64_t tasksFor(int64_t slices, double partialBytes) {
    constexpr double budget = 4 << 20;
    const auto most = static_cast<int64_t>(std::clamp(budget / (partialBytes + 1), 8.0, 64.0));
    for (int64_t tasks = std::min(most, slices); tasks >= 4; --tasks)
      if (slices % tasks == 0)
        return tasks;
    return slices;
  }

  SmallVector<Profile> profiles;
  const Machine &machine;
};

} // namespace

SmallVector<Group> chooseGroups(MutableArrayRef<RowNest> nests, int64_t batch,
                                const Machine &machine) {
  SmallVector<int64_t> sliceCounts;
  for (int64_t rows = 1; rows * fewestSlices <= batch && rows <= 4096; ++rows)
    if (batch % rows == 0)
      sliceCounts.push_back(batch / rows);

  // The best way to run the nests before each index, by its last group.
  const Estimator estimator(nests, machine);
  SmallVector<std::pair<double, Group>> best = {{0, {}}};
  for (int64_t end = 1; end <= std::ssize(nests); ++end) {
    std::pair choice = {best[end - 1].first + estimator.alone(end - 1), Group{end - 1, end, 1, 1}};
    int64_t barrier = nests[end - 1].barrier;
    for (int64_t first = end - 2; first >= 0 && end - first <= longestGroup; --first) {
      barrier = std::max(barrier, nests[first].barrier);
      if (barrier >= first)
        break;
      for (int64_t slices : sliceCounts) {
        Group group{first, end, slices, 0};
        if (const double cycles = best[first].first + estimator.together(group);
            cycles < choice.first)
          choice = {cycles, group};
      }
    }
    best.push_back(choice);
  }

  SmallVector<Group> groups;
  for (int64_t end = std::ssize(nests); end > 0; end = best[end].second.first)
    if (best[end].second.slices > 1)
      groups.insert(groups.begin(), best[end].second);
  return groups;
}

} // namespace tinyc::compiler
