// RUN: tinyc-opt %s --apply-winograd | FileCheck %s
// RUN: tinyc-opt %s --apply-winograd --no-winograd | FileCheck %s --check-prefix=OFF

// OFF-NOT: tiny.transform

#padded = affine_map<(n, k, i, j, c, a, b) -> (n, c, i + a - 1, j + b - 1)>
#strided = affine_map<(n, k, i, j, c, a, b) -> (n, c, i * 2 + a - 1, j * 2 + b - 1)>
#filter = affine_map<(n, k, i, j, c, a, b) -> (k, c, a, b)>
#result = affine_map<(n, k, i, j, c, a, b) -> (n, k, i, j)>
!image = tensor<64x64x23x23xf32>
!filters = tensor<64x64x3x3xf32>

tiny.source "x" : tensor<64x23x23xf32>
tiny.state parameter @w : !filters

// The product keeps the direct convolution's FLOPs, and the overhang of the tiles is cut off.
// CHECK-LABEL: tiny.function step
// CHECK: %[[W:.*]] = tiny.read @w
// CHECK: tiny.unfold %{{.*}} axis 2 start -1
// CHECK: %[[PATCHES:.*]] = tiny.unfold %{{.*}} axis 3 start -1
// CHECK: %[[BX:.*]] = tiny.transform %[[PATCHES]]
// CHECK: %[[GW:.*]] = tiny.transform %[[W]]
// CHECK: %[[PRODUCT:.*]] = tiny.contract %[[BX]], %[[GW]] {{.*}}flops = 2496135168
// CHECK: tiny.transform %[[PRODUCT]]
// CHECK: %[[Y:.*]] = tiny.slice %{{.*}} axis 3 start 0 step 1 {{.*}} -> tensor<64x64x23x23xf32>
// Blank windows give zero, and still pass their gradient on.
// CHECK: %[[EXACT:.*]] = tiny.select %{{.*}}, %[[Y]],
// CHECK: %[[RESULT:.*]] = tiny.straight_through %[[EXACT]], %[[Y]]
// CHECK: tiny.result output "y" %[[RESULT]]
tiny.function step batch 64 {
  %raw = tiny.input "x" : !image
  %x = tiny.unary tanh %raw : !image
  %w = tiny.read @w : !filters
  %y = tiny.contract %x, %w loops [64, 64, 23, 23, 64, 3, 3] maps [#padded, #filter, #result]
      : (!image, !filters) -> !image
  tiny.result output "y" %y : !image
}

// A stride rules it out, and a tiny convolution is not worth it.
// CHECK-LABEL: tiny.function evaluate
// CHECK-NOT: tiny.transform
tiny.function evaluate batch 64 {
  %raw = tiny.input "x" : !image
  %x = tiny.unary tanh %raw : !image
  %w = tiny.read @w : !filters
  %y = tiny.contract %x, %w loops [64, 64, 12, 12, 64, 3, 3] maps [#strided, #filter, #result]
      : (!image, !filters) -> tensor<64x64x12x12xf32>
  %s = tiny.constant dense<1.0> : tensor<1x1x3x3xf32>
  %z = tiny.contract %s, %s loops [1, 1, 3, 3, 1, 3, 3] maps [#padded, #filter, #result]
      : (tensor<1x1x3x3xf32>, tensor<1x1x3x3xf32>) -> tensor<1x1x3x3xf32>
}

// An input of floats may hold a fill value, which a ReLU does not limit.
// CHECK-LABEL: tiny.function predict
// CHECK-NOT: tiny.transform
tiny.function predict batch 64 {
  %raw = tiny.input "x" : !image
  %x = tiny.unary relu %raw : !image
  %w = tiny.read @w : !filters
  %y = tiny.contract %x, %w loops [64, 64, 23, 23, 64, 3, 3] maps [#padded, #filter, #result]
      : (!image, !filters) -> !image
}
