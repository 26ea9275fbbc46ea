// RUN: tinyc-opt %s --lower-to-nests --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

tiny.state buffer @x : tensor<4x6xf32>
tiny.state buffer @y : tensor<4x6xf32>
tiny.state buffer @index : tensor<4x6xi64>

// CHECK-LABEL: batch 1 {
tiny.function step batch 1 {
  // CHECK: %[[X:.*]] = tiny.read
  %x = tiny.read @x : tensor<4x6xf32>
  // CHECK: %[[FLIPPED:.*]] = kernel.nest parallel [4, 3] reducing []
  // CHECK-NEXT: kernel.load %[[X]] affine_map<(d0, d1) -> (d0, d1 * -2 + 5)>
  %flipped = tiny.slice %x axis 1 start 5 step -2 : (tensor<4x6xf32>) -> tensor<4x3xf32>
  // CHECK: %[[ROOTS:.*]] = kernel.nest parallel [4, 3] reducing []
  // CHECK-NEXT: kernel.load %[[FLIPPED]]
  // CHECK-NEXT: math.sqrt
  %roots = tiny.unary sqrt %flipped : tensor<4x3xf32>
  // CHECK: %[[MAXIMA:.*]] = kernel.nest parallel [3] reducing [4]
  // CHECK-NEXT: kernel.load %[[ROOTS]] affine_map<(d0, d1) -> (d1, d0)>
  // CHECK-NEXT: kernel.reduce max
  %w = tiny.reduce max %roots axes [0] : (tensor<4x3xf32>) -> tensor<3xf32>
  // Padding is a mask.
  // CHECK: kernel.nest parallel [4, 6] reducing [3]
  // CHECK: %[[EXISTS:.*]] = kernel.within affine_map<(d0, d1, d2) -> (d1 + d2 - 1)> limit 6
  // CHECK: kernel.load %[[X]] {{.*}} if %[[EXISTS]]
  // CHECK: kernel.dot {{.*}} if %[[EXISTS]]
  %y = tiny.contract %x, %w loops [4, 6, 3] maps [affine_map<(n, o, k) -> (n, o + k - 1)>,
      affine_map<(n, o, k) -> (k)>, affine_map<(n, o, k) -> (n, o)>]
      : (tensor<4x6xf32>, tensor<3xf32>) -> tensor<4x6xf32>
  tiny.write @y, %y : tensor<4x6xf32>
}

// An index from data is clamped before it is used.
// CHECK-LABEL: batch 2 {
tiny.function step batch 2 {
  %x = tiny.read @x : tensor<4x6xf32>
  %index = tiny.read @index : tensor<4x6xi64>
  // CHECK: kernel.nest parallel [4, 6] reducing []
  // CHECK-DAG: arith.maxsi
  // CHECK-DAG: arith.minsi
  // CHECK: kernel.load {{.*}}[s0] -> (d0, s0)>
  %picked = tiny.gather %x, %index axis 1 : (tensor<4x6xf32>, tensor<4x6xi64>) -> tensor<4x6xf32>
  // CHECK: kernel.nest parallel [4] reducing [6]
  // CHECK-DAG: arith.maxsi
  // CHECK-DAG: arith.minsi
  // CHECK: kernel.scatter sum %{{.*}} axis 1 {{.*}}[s0] -> (d0, s0)>
  %y = tiny.scatter sum %picked, %index axis 1
      : (tensor<4x6xf32>, tensor<4x6xi64>) -> tensor<4x6xf32>
  tiny.write @y, %y : tensor<4x6xf32>
}

// A tensor has one place, so the second write gets a copy.
// CHECK-LABEL: batch 3 {
// CHECK: %[[ONES:.*]] = kernel.nest
// CHECK: tiny.write @x, %[[ONES]]
// CHECK: %[[COPY:.*]] = kernel.nest
// CHECK: tiny.write @y, %[[COPY]]
tiny.function init batch 3 {
  %ones = tiny.constant dense<1.0> : tensor<4x6xf32>
  tiny.write @x, %ones : tensor<4x6xf32>
  tiny.write @y, %ones : tensor<4x6xf32>
}

// -----

tiny.function predict batch 1 {
  %x = tiny.constant dense<1.0> : tensor<4xf32>
  // expected-error@+1 {{has no nest: it should have been rewritten by now}}
  %y = tiny.softmax %x axis 0 : tensor<4xf32>
}
