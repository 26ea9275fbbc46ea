// Kernels whose threads work together. test_cooperation.py has their results.

#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_pipeline.h>

#define KERNEL extern "C" __global__ void

constexpr unsigned everyLane = ~0U;

KERNEL coordinates(unsigned *out) {
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] = block * 10000 + thread * 100 + lane;
}

/// The lanes loop for different times, and must all be back for the shuffle.
KERNEL collatz(int *out) {
  int steps = 0;
  for (int n = threadIdx.x + 1; n != 1; ++steps)
    n = n % 2 ? 3 * n + 1 : n / 2;
  out[threadIdx.x] = __shfl_xor_sync(everyLane, steps, 1);
}

KERNEL shuffles(unsigned (*out)[32]) {
  unsigned lane = threadIdx.x;
  out[0][lane] = __shfl_up_sync(everyLane, lane, 3, 8);
  out[1][lane] = __shfl_down_sync(everyLane, lane, 5, 16);
  out[2][lane] = __shfl_xor_sync(everyLane, lane, 9);
  out[3][lane] = __shfl_sync(everyLane, lane, 7 * lane, 4);
  out[4][lane] = __ballot_sync(everyLane, lane % 3 == 0);
  unsigned half = lane < 16 ? 0xffff : 0xffff0000;
  out[5][lane] = __any_sync(half, lane == 20) + 2 * __all_sync(half, lane < 17);
  if (lane % 2)
    out[6][lane] = __shfl_xor_sync(0xaaaaaaaa, lane, 2);
}

KERNEL scanAndSum(float *out, const float *in) {
  using Scan = cub::BlockScan<float, 160, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<float, 160>;
  __shared__ Scan::TempStorage scan;
  __shared__ Reduce::TempStorage reduce;
  Scan(scan).InclusiveSum(in[threadIdx.x], out[threadIdx.x]);
  float sum = Reduce(reduce).Sum(in[threadIdx.x], 150);
  if (threadIdx.x == 0)
    out[160] = sum;
}

/// Each thread sorts a row in local memory.
KERNEL sortRows(short (*rows)[24]) {
  short sorted[24];
  for (int i = 0; i < 24; ++i) {
    short value = rows[threadIdx.x][i];
    int place = i;
    for (; place > 0 && sorted[place - 1] > value; --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = value;
  }
  for (int i = 0; i < 24; ++i)
    rows[threadIdx.x][i] = sorted[i];
}

__constant__ int primes[4] = {2, 3, 5, 7};

/// One load instruction, whose lanes point into four spaces.
KERNEL genericPointers(int *out, const int *in) {
  __shared__ int shared[32];
  int lane = threadIdx.x, local[2] = {200 + lane, 300 + lane};
  shared[lane] = 100 + lane;
  __syncwarp();
  const int *choices[] = {in + lane, shared + 31 - lane, local + lane / 16, primes + lane / 8};
  out[lane] = *choices[in[lane] % 4];
}

KERNEL histogram(unsigned *out, const uchar4 *in) {
  extern __shared__ unsigned counts[];
  counts[threadIdx.x] = 0;
  __syncthreads();
  uchar4 four = in[blockIdx.x * 256 + threadIdx.x];
  for (unsigned value : {four.x, four.y, four.z, four.w})
    atomicAdd(&counts[value], 1);
  __syncthreads();
  atomicAdd(&out[threadIdx.x], counts[threadIdx.x]);
  atomicMax(&out[256], counts[threadIdx.x]);
}

/// Three stages in flight. Each thread takes what another warp copied; the last 4 bytes are zeros.
KERNEL pipeline(float4 *out, const float4 *in, int tiles) {
  __shared__ float4 stages[3][64];
  for (int tile = -2; tile < tiles; ++tile) {
    if (int next = tile + 2; next < tiles)
      __pipeline_memcpy_async(&stages[next % 3][threadIdx.x], &in[next * 64 + threadIdx.x], 16, 4);
    __pipeline_commit();
    __pipeline_wait_prior(2);
    __syncthreads();
    if (tile >= 0)
      out[tile * 64 + threadIdx.x] = stages[tile % 3][63 - threadIdx.x];
    __syncthreads();
  }
}

__device__ unsigned sharedAddress(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void addTile(float (*c)[8], const float (&sums)[4]) {
  for (int i = 0; i < 4; ++i)
    c[threadIdx.x / 4 + i / 2 * 8][threadIdx.x % 4 * 2 + i % 2] += sums[i];
}

/// c[16][8] += a[16][8] b[8][8], twice over, with the fragments as the PTX ISA tabulates them.
KERNEL multiplyTf32(float (*c)[8], const unsigned (*a)[8], const unsigned (*b)[8]) {
  int group = threadIdx.x / 4, place = threadIdx.x % 4;
  float d[4] = {};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[group][place]), "r"(a[group + 8][place]), "r"(a[group][place + 4]),
        "r"(a[group + 8][place + 4]), "r"(b[place][group]), "r"(b[place + 4][group]));
  for (int k = place; k < 8; k += 4)
    asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[group][k]), "r"(a[group + 8][k]), "r"(b[k][group]));
  addTile(c, d);
}

/// c[16][8] += a[16][16] b[16][8], with the fragments as ldmatrix makes them.
KERNEL multiplyBf16(float (*c)[8], const float *a, const float *b) {
  __shared__ __align__(16) __nv_bfloat16 left[16][16], right[16][8];
  int lane = threadIdx.x;
  for (int i = lane; i < 256; i += 32) {
    left[i / 16][i % 16] = a[i];
    if (i < 128)
      right[i / 8][i % 8] = b[i];
  }
  __syncwarp();
  unsigned x[4], y[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(sharedAddress(&left[lane % 16][lane / 16 * 8]))
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(y[0]), "=r"(y[1])
               : "r"(sharedAddress(right[lane % 16]))
               : "memory");
  float d[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  addTile(c, d);
}

/// c = a b for square matrices, in tiles of 64 x 64 and with 8 x 4 sums in each of 128 threads.
KERNEL multiplyTiles(float *c, const float *a, const float *b, int n) {
  __shared__ __align__(16) float left[16][64], right[16][64];
  int row = threadIdx.x / 16 * 8, column = threadIdx.x % 16 * 4;
  float sums[8][4] = {};
  for (int start = 0; start < n; start += 16) {
    for (int i = threadIdx.x; i < 1024; i += 128) {
      left[i % 16][i / 16] = a[(blockIdx.y * 64 + i / 16) * n + start + i % 16];
      right[i / 64][i % 64] = b[(start + i / 64) * n + blockIdx.x * 64 + i % 64];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k)
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 4; ++j)
          sums[i][j] += left[k][row + i] * right[k][column + j];
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i)
    *reinterpret_cast<float4 *>(&c[(blockIdx.y * 64 + row + i) * n + blockIdx.x * 64 + column]) =
        make_float4(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
}
