// RUN: tinyc-opt %s --sample-rows --lower-to-nests --assign-layouts --mlir-print-local-scope \
// RUN:   | FileCheck %s

!image = tensor<8x32x10x10xf32>
!filters = tensor<32x32x3x3xf32>
!features = tensor<8x32x8x8xf32>
tiny.model "m" sampler sequential
tiny.source "x" : tensor<32x10x10xf32>

// The filters are contiguous, and state that is computed from a weight lies like it.
// CHECK: tiny.state parameter @w : tensor<32x32x3x3xf32, #kernel.strides<[[WEIGHT:1, [0-9, ]+]]>>
// CHECK: tiny.state slot @"w/slot" : tensor<32x32x3x3xf32, #kernel.strides<[[WEIGHT]]>>
tiny.state parameter @w : !filters
tiny.state slot @"w/slot" : !filters

// CHECK: tiny.function step
tiny.function step batch 8 {
  %x = tiny.input "x" : !image
  %w = tiny.read @w : !filters
  // Activations are channels-last, and stay so through elementwise ops.
  // CHECK: reducing [32, 3, 3] -> tensor<8x32x8x8xf32, #kernel.strides<2048, 1, 256, 32>>
  %y = tiny.contract %x, %w loops [8, 32, 8, 8, 32, 3, 3] maps [
      affine_map<(n, k, i, j, c, a, b) -> (n, c, i + a, j + b)>,
      affine_map<(n, k, i, j, c, a, b) -> (k, c, a, b)>,
      affine_map<(n, k, i, j, c, a, b) -> (n, k, i, j)>] : (!image, !filters) -> !features
  // CHECK: reducing [] -> tensor<8x32x8x8xf32, #kernel.strides<2048, 1, 256, 32>>
  // CHECK: math.sqrt
  %roots = tiny.unary sqrt %y : !features
  %slot = tiny.unary neg %w : !filters
  tiny.write @"w/slot", %slot : !filters
  // What the runtime reads is row-major.
  // CHECK: tiny.result output "y" %{{.*}} : tensor<8x32x8x8xf32>
  tiny.result output "y" %roots : !features
}

// Every function sees state in the same layout.
// CHECK: tiny.function init
// CHECK: tiny.write @w, %{{.*}} : tensor<32x32x3x3xf32, #kernel.strides<[[WEIGHT]]>>
tiny.function init batch 1 {
  %ones = tiny.constant dense<1.0> : !filters
  tiny.write @w, %ones : !filters
}
