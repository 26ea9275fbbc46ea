// RUN: tinyc-opt %s --lower-to-nests --merge-nests | FileCheck %s --implicit-check-not=kernel.nest

!m = tensor<64x64xf32>
tiny.state parameter @w : !m
tiny.state buffer @a : tensor<64xf32>
tiny.state buffer @b : tensor<64xf32>

// An update joins the product that gives its gradient, which then never reaches memory.
// CHECK-LABEL: batch 1 {
// CHECK: %[[NEW:.*]] = kernel.nest parallel [64, 64] reducing [64] -> tensor<64x64xf32> {
// CHECK: %[[SUM:.*]] = kernel.dot
// CHECK: %[[MOVED:.*]] = arith.subf %{{.*}}, %[[SUM]]
// CHECK: kernel.store %[[MOVED]] to 0
// CHECK: tiny.write @w, %[[NEW]]
tiny.function step batch 1 {
  %w = tiny.read @w : !m
  %g = tiny.contract %w, %w loops [64, 64, 64] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!m, !m) -> !m
  %new = tiny.binary sub %w, %g : !m
  tiny.write @w, %new : !m
}

// Reductions share a pass over the same data, if it is in the same direction.
// CHECK-LABEL: batch 2 {
// CHECK: kernel.nest parallel [64] reducing [64] -> tensor<64xf32>, tensor<64xf32>
// CHECK-NEXT: %[[V:.*]] = kernel.load
// CHECK-DAG: kernel.reduce sum %[[V]]
// CHECK-DAG: kernel.reduce max %[[V]]
// CHECK: kernel.nest
// CHECK: kernel.reduce min
tiny.function predict batch 2 {
  %w = tiny.read @w : !m
  %sums = tiny.reduce sum %w axes [1] : (!m) -> tensor<64xf32>
  %maxima = tiny.reduce max %w axes [1] : (!m) -> tensor<64xf32>
  %minima = tiny.reduce min %w axes [0] : (!m) -> tensor<64xf32>
  tiny.result output "sums" %sums : tensor<64xf32>
  tiny.result output "maxima" %maxima : tensor<64xf32>
  tiny.result output "minima" %minima : tensor<64xf32>
}

// State may not change before the loss is known, so its update stays out of the forward pass.
// CHECK-LABEL: batch 3 {
// CHECK: kernel.nest parallel [64] reducing [64] -> tensor<64xf32> {
// CHECK: %[[NEW:.*]] = kernel.nest parallel [64] reducing []
// CHECK: kernel.nest parallel [] reducing [64]
// CHECK: tiny.write @a, %[[NEW]]
tiny.function step batch 3 {
  %w = tiny.read @w : !m
  %sums = tiny.reduce sum %w axes [1] : (!m) -> tensor<64xf32>
  %new = tiny.unary neg %sums : tensor<64xf32>
  %loss = tiny.reduce sum %sums axes [0] : (tensor<64xf32>) -> tensor<f32>
  tiny.write @a, %new : tensor<64xf32>
  tiny.result loss "loss" %loss : tensor<f32>
}
