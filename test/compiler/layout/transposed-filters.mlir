// RUN: tinyc-opt %s --lower-to-nests --assign-layouts --mlir-print-local-scope | FileCheck %s

!rows = tensor<64x128xf32>
!weight = tensor<128x128x1xf32>
!filters = tensor<128x128x4xf32>
!product = tensor<64x128x4xf32>
tiny.state parameter @w : !weight
tiny.state buffer @x : !rows
tiny.state buffer @forward : !product
tiny.state buffer @backward : !product

// Two products want a transform of one weight in two layouts. The weight is transposed, and not its
// transform, which is four times as large.
// CHECK: kernel.dot
// CHECK: %[[COPY:.*]] = kernel.nest parallel [128, 128] reducing [] -> tensor<128x128x1xf32
// CHECK: %[[FILTERS:.*]] = kernel.nest parallel [128, 128] reducing [] -> tensor<128x128x4xf32
// CHECK-NEXT: kernel.load %[[COPY]]
// CHECK: kernel.load %[[FILTERS]]
// CHECK-NEXT: kernel.dot
tiny.function step batch 64 {
  %x = tiny.read @x : !rows
  %w = tiny.read @w : !weight
  %early = tiny.transform %w matrices [dense<2.0> : tensor<4x1xf64>] : (!weight) -> !filters
  %forward = tiny.contract %x, %early loops [64, 128, 4, 128] maps [
      affine_map<(n, k, p, c) -> (n, c)>, affine_map<(n, k, p, c) -> (k, c, p)>,
      affine_map<(n, k, p, c) -> (n, k, p)>] : (!rows, !filters) -> !product
  %late = tiny.transform %w matrices [dense<2.0> : tensor<4x1xf64>] : (!weight) -> !filters
  %backward = tiny.contract %x, %late loops [64, 128, 4, 128] maps [
      affine_map<(n, c, p, k) -> (n, k)>, affine_map<(n, c, p, k) -> (k, c, p)>,
      affine_map<(n, c, p, k) -> (n, c, p)>] : (!rows, !filters) -> !product
  tiny.write @forward, %forward : !product
  tiny.write @backward, %backward : !product
}
