// Each message costs a network's latency, so tensors travel together. Nothing hides the last
// bucket, so none should be a large part of the whole. Sums that a later all-reduce depends on,
// such as a synchronised batch norm's, hold up the step, and never share a bucket with gradients.

#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;
using mlir::tiny::AllReduceOp;

namespace tinyc::compiler {
namespace {

constexpr int64_t bucketsPerStep = 16, smallestBucket = 64 << 10, largestBucket = 8 << 20;

Operation *deadlineOf(AllReduceOp reduce) {
  Operation *first = firstReaderAfter(reduce, reduce);
  return first ? first : &reduce->getBlock()->back();
}

struct Bucket {
  SmallVector<AllReduceOp> members;
  int64_t bytes = 0;
  /// The first kernel that reads one of the sums.
  Operation *deadline = nullptr;
};

SmallVector<Bucket> fillBuckets(ArrayRef<AllReduceOp> reduces, int64_t fullBytes) {
  SmallVector<Bucket> buckets;
  for (AllReduceOp reduce : reduces) {
    if (buckets.empty() || buckets.back().bytes >= fullBytes ||
        buckets.back().deadline->isBeforeInBlock(reduce))
      buckets.emplace_back();
    Bucket &bucket = buckets.back();
    bucket.members.push_back(reduce);
    bucket.bytes += bytesOf(reduce.getType());
    if (Operation *reader = deadlineOf(reduce);
        !bucket.deadline || reader->isBeforeInBlock(bucket.deadline))
      bucket.deadline = reader;
  }
  return buckets;
}

void exchange(const Bucket &bucket) {
  auto inputs =
      llvm::map_to_vector(bucket.members, [](AllReduceOp op) -> Value { return op.getInput(); });
  ImplicitLocOpBuilder b(bucket.members.back()->getLoc(), bucket.members.back());
  Value started = StartAllReduceOp::create(b, b.getType<BucketType>(), inputs);
  b.setInsertionPoint(bucket.deadline);
  auto wait = WaitAllReduceOp::create(b, ValueRange(inputs).getTypes(), started, ArrayAttr());
  for (auto [member, sum] : llvm::zip(bucket.members, wait.getSums()))
    replace(member, sum);
}

} // namespace

LogicalResult bucketAllReduces(tiny::FunctionOp function, const Settings &) {
  const SmallVector<AllReduceOp> reduces = opsOf<AllReduceOp>(function);
  SmallVector<AllReduceOp> urgent, patient;
  int64_t bytes = 0;
  for (AllReduceOp reduce : reduces) {
    (deadlineOf(reduce)->isBeforeInBlock(reduces.back()) ? urgent : patient).push_back(reduce);
    bytes += bytesOf(reduce.getType());
  }
  const int64_t fullBytes = std::clamp(bytes / bucketsPerStep, smallestBucket, largestBucket);
  SmallVector<Bucket> buckets = fillBuckets(urgent, fullBytes);
  buckets.append(fillBuckets(patient, fullBytes));
  llvm::for_each(buckets, exchange);
  return success();
}

} // namespace tinyc::compiler
