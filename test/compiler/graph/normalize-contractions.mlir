// RUN: tinyc-opt %s --normalize-contractions --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

tiny.state buffer @x : tensor<4xf32>
tiny.state buffer @w : tensor<4xf32>

// Four taps at stride 2 are two phases of two taps, each at five places.
// CHECK-LABEL: tiny.function step {{.*}}flops = 32
// CHECK: tiny.contract {{.*}} loops [5, 2, 2] {{.*}} -> (d0, d2)>] {{.*}} -> tensor<5x2xf32>
// CHECK: %[[Y:.*]] = tiny.fold %{{.*}} axis 0 start 0 stride 2 dilation 1 {{.*}} -> tensor<10xf32>
// CHECK: tiny.result output "y" %[[Y]]
tiny.function step batch 1 {
  %x = tiny.read @x : tensor<4xf32>
  %w = tiny.read @w : tensor<4xf32>
  %y = tiny.contract %x, %w loops [4, 4] maps [affine_map<(o, k) -> (o)>,
      affine_map<(o, k) -> (k)>, affine_map<(o, k) -> (o * 2 + k)>]
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<10xf32>
  tiny.result output "y" %y : tensor<10xf32>
}

// The padding of a long window is stored, so that the subscript stays within the operand.
// CHECK-LABEL: tiny.function predict
// CHECK: %[[PADDED:.*]] = tiny.pad %{{.*}} axis 0 start 1 step 1 {{.*}} -> tensor<35xf32>
// CHECK: tiny.contract %[[PADDED]], %{{.*}} loops [32, 4] maps [affine_map<(d0, d1) -> (d0 + d1)>
// CHECK-NEXT: tiny.result
tiny.state buffer @long : tensor<32xf32>
tiny.function predict batch 1 {
  %x = tiny.read @long : tensor<32xf32>
  %w = tiny.read @w : tensor<4xf32>
  %y = tiny.contract %x, %w loops [32, 4] maps [affine_map<(o, k) -> (o + k - 1)>,
      affine_map<(o, k) -> (k)>, affine_map<(o, k) -> (o)>]
      : (tensor<32xf32>, tensor<4xf32>) -> tensor<32xf32>
  tiny.result output "y" %y : tensor<32xf32>
}

// -----

tiny.function step batch 1 {
  %x = tiny.constant dense<1.0> : tensor<8xf32>
  // expected-error@+1 {{a loop in a window of a contraction's result must be a whole axis}}
  %y = tiny.contract %x, %x loops [4, 4] maps [affine_map<(o, k) -> (o + k)>,
      affine_map<(o, k) -> (k)>, affine_map<(o, k) -> (o + k)>]
      : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
}
